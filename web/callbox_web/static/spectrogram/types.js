/**
 * @typedef {object} Recording
 * @property {number} id
 * @property {string} picture_key
 * @property {string} media_key Also identifies the access level and muting version at page load.
 * @property {number} duration_s
 * @property {number} sample_rate
 * @property {number} channels
 * @property {number} channel The channel that is displayed by default.
 * @property {string | null} clock The recorder's local start time, in ISO format without a zone.
 * @property {string | null} site
 *
 * @typedef {{ start_s: number, end_s: number }} Span
 * @typedef {Span & { low_hz: number | null, high_hz: number | null }} Region Without limits, it covers every frequency.
 * @typedef {Span & { low_hz: number, high_hz: number }} View
 * @typedef {{ x: number, y: number }} Point In CSS pixels from the plot's top left corner.
 * @typedef {{ left: number, top: number, right: number, bottom: number }} Rect
 *
 * @typedef {"solid" | "dashed" | "dotted" | "crossed" | "fill" | "veil" | "bar"} ShapeStyle
 * A fill tints a region, a veil dims it, and a bar underlines it.
 * @typedef {Region & { id: string, colour: string, text?: string, style?: ShapeStyle }} Shape
 * @typedef {{ shapes: Shape[], editable: boolean, selectable: boolean }} Layer
 * @typedef {{ layer: string, ids: string[] }} Selection
 *
 * @typedef {object} SpectrogramEvents
 * @property {View} view
 * @property {View} shown The whole view has been painted at full resolution.
 * @property {{ time_s: number, hz: number } | null} hover
 * @property {number | null} cursor
 * @property {number | null} playhead
 * @property {Region} draw
 * @property {Selection} select
 * @property {{ layer: string, changes: { id: string, region: Region }[] }} edit
 * @property {string | null} problem
 */

export {};
