/** @import { Region } from "../spectrogram/types.js" */

/**
 * @typedef {{ id: number, name: string, colour: string, shortcut: string | null, aliases?: Alias[] }} Label
 * @typedef {{ id: number, name: string }} Alias A label that is merged into another.
 *
 * @typedef {object} BoxDetails
 * @property {number | null} label_id
 * @property {boolean} sure
 * @property {string} call_type
 * @property {string} note
 * @property {boolean} deleted
 * @typedef {Region & BoxDetails} BoxFields The editable fields of a box.
 *
 * @typedef {object} BoxMetadata
 * @property {string} uuid
 * @property {number} channel
 * @property {string} extent
 * @property {string} author
 * @property {"accepted" | "contested" | "overruled"} [status] Unset until the box is stored.
 * @typedef {BoxFields & BoxMetadata} Box
 * @typedef {Box & { id: number, version: number, recording_id: number }} StoredBox
 *
 * @typedef {{ channel: number | null, label_ids: number[], unchecked_label_ids?: number[] }} Coverage
 * @typedef {Region & Coverage & { uuid: string, author: string, origin: string }} Review
 * @typedef {Review & { batch_id: number, recording_id: number }} StoredReview
 */

/**
 * The outbox's messages. `id`, `version` and `batch_id` are set from the response to an earlier message.
 * @typedef {{ recording_id: number, uuid: string, problem?: string, theirs?: StoredBox }} Envelope
 * @typedef {Envelope & { kind: "draw", values: Region & Partial<Box> & { origin: string } }} DrawMessage
 * @typedef {Envelope & { kind: "edit", values: Partial<BoxFields>, id?: number, version?: number }} EditMessage
 * @typedef {Envelope & { kind: "review", values: Region & { channel: number | null, label_ids: number[] } }} ReviewMessage
 * @typedef {Envelope & { kind: "withdraw", batch_id?: number }} WithdrawMessage
 * @typedef {DrawMessage | EditMessage | ReviewMessage | WithdrawMessage} OutboxMessage
 */

export {};
