// "Suggest boxes": step through the model's proposals by descending score, and accept, edit or reject each.
/** @import { Region, Shape } from "../spectrogram/types.js" */
/** @import { Workspace } from "../workspace/context.js" */
import { watchRecordingKey } from "../media/access.js";
import { ApiError, api } from "../shared/api.js";
import { findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { createExclusiveAction, requestUntilReady } from "./requests.js";

/** @typedef {Region & { id: number, label: string | null, label_id: number | null, score: number }} Proposal */

const LAYER = "proposals";
const PROPOSALS_PER_REQUEST = 20;
const MAX_VIEW_DURATION_S = 30;

/**
 * @param {HTMLElement} bar
 * @param {Required<Workspace>} workspace
 */
export function connectProposals(bar, { spectrogram, boxes, labels, batches }) {
  /** @type {Proposal[]} */
  let openProposals = [];
  const findButton = (/** @type {string} */ action) => findElement(bar, `[data-action=${action}]`, HTMLButtonElement);
  const statusElement = findElement(bar, ".proposal-about", HTMLElement);
  const getSelectedProposal = () => {
    const { layer, ids } = spectrogram.selection;
    return layer === LAYER && ids.length === 1 ? openProposals.find(({ id }) => String(id) === ids[0]) : undefined;
  };
  const getLabelName = (/** @type {Proposal} */ { label, label_id }) =>
    labels.all.find(({ id }) => id === label_id)?.name ?? label;
  const listOtherProposals = (/** @type {Proposal} */ proposal) => openProposals.filter(({ id }) => id !== proposal.id);

  /** @type {(proposal: Proposal) => Shape} */
  const createShape = (proposal) => ({
    ...proposal,
    id: String(proposal.id),
    colour: labels.all.find(({ id }) => id === proposal.label_id)?.colour ?? "#ffffff",
    text: `${getLabelName(proposal) ?? "Sound"}? ${proposal.score.toFixed(2)}`,
    style: "dotted",
  });

  /** @param {Proposal[]} proposals */
  function setOpenProposals(proposals) {
    openProposals = proposals;
    spectrogram.setLayer(LAYER, openProposals.map(createShape), { editable: true });
    renderBar();
  }

  function renderBar() {
    const proposal = getSelectedProposal();
    for (const action of ["accept", "reject"]) findButton(action).hidden = !proposal;
    findButton("dismiss").hidden = !openProposals.length;
    findElement(findButton("suggest"), "span", HTMLElement).textContent = openProposals.length
      ? "Next"
      : "Suggest boxes";
    statusElement.textContent = proposal ? `${openProposals.indexOf(proposal) + 1} of ${openProposals.length}` : "";
    const name = proposal && (getLabelName(proposal) ?? labels.current?.name);
    findElement(findButton("accept"), "span", HTMLElement).textContent = name ? `Accept as ${name}` : "Accept";
  }

  /** @param {Proposal} proposal */
  function selectProposal(proposal) {
    spectrogram.select(LAYER, [String(proposal.id)]);
    const { start_s, end_s } = spectrogram.view;
    if (end_s - start_s > MAX_VIEW_DURATION_S) {
      const middle_s = (proposal.start_s + proposal.end_s) / 2;
      spectrogram.setView({ start_s: middle_s - MAX_VIEW_DURATION_S / 4, end_s: middle_s + MAX_VIEW_DURATION_S / 4 });
    }
    spectrogram.scrollIntoView(proposal);
  }

  /** Fetch more proposals, and select the first that the user has not skipped. */
  async function fetchMoreProposals() {
    const skippedIds = new Set(openProposals.map(({ id }) => id));
    const requestProposals = () =>
      api("POST", `/recordings/${spectrogram.recording.id}/proposals`, {
        count: Math.min(1000, openProposals.length + PROPOSALS_PER_REQUEST),
      });
    statusElement.textContent = "Looking…";
    try {
      const { items } = await requestUntilReady(
        requestProposals,
        (job) => (statusElement.textContent = `Looking… ${Math.round(100 * job.progress)}%`),
      );
      setOpenProposals(items);
    } finally {
      renderBar();
    }
    const nextProposal = openProposals.find(({ id }) => !skippedIds.has(id)) ?? openProposals[0];
    if (nextProposal) selectProposal(nextProposal);
    else notify("The model has nothing more to suggest in this recording.", "");
  }

  /** @param {number} index */
  const advanceToIndex = (index) =>
    openProposals[index] ? selectProposal(openProposals[index]) : fetchMoreProposals();

  /**
   * @param {Proposal} proposal
   * @param {"accept" | "reject"} decision
   * @param {Partial<Region & { label_id: number | null }>} [edits]
   */
  async function submitDecision(proposal, decision, edits) {
    const index = openProposals.indexOf(proposal);
    const body =
      decision === "accept" ? { label_id: proposal.label_id ?? labels.selectedId ?? undefined, ...edits } : undefined;
    const title = decision === "accept" ? "Accept a proposal" : "Reject a proposal";
    const result = await batches.runUndoable({ title, about: { proposal, index } }, async (batch) => {
      const response = await api("POST", `/proposals/${proposal.id}/${decision}`, body).catch((error) => {
        // Another user has already accepted or rejected it.
        if (error instanceof ApiError && error.status === 409) setOpenProposals(listOtherProposals(proposal));
        throw error;
      });
      batch.batch_id = response.batch_id;
      setOpenProposals(listOtherProposals(proposal));
      if (decision === "accept") await boxes.reload();
      return response;
    });
    // After a drag, select the new box so that the user can continue to adjust it.
    if (edits && "start_s" in edits) boxes.select([result]);
    else await advanceToIndex(index);
  }

  const runExclusively = createExclusiveAction(async (/** @type {() => unknown} */ action) => action());
  /** @type {(decision: "accept" | "reject", edits?: Parameters<typeof submitDecision>[2]) => boolean} */
  const decideSelected = (decision, edits) => {
    const proposal = spectrogram.selectedShapesInView.length ? getSelectedProposal() : undefined;
    if (proposal) runExclusively(() => submitDecision(proposal, decision, edits));
    return Boolean(proposal);
  };
  const selectNext = () =>
    runExclusively(() => advanceToIndex(openProposals.indexOf(/** @type {Proposal} */ (getSelectedProposal())) + 1));

  findButton("suggest").onclick = selectNext;
  findButton("accept").onclick = () => decideSelected("accept");
  findButton("reject").onclick = () => decideSelected("reject");
  findButton("dismiss").onclick = () => setOpenProposals([]);
  watchRecordingKey(spectrogram.recording, spectrogram.signal, () => setOpenProposals([]));
  spectrogram.on("select", renderBar);
  spectrogram.on("edit", ({ layer, changes }) => layer === LAYER && decideSelected("accept", changes[0].region));
  labels.on("current", (label) => decideSelected("accept", { label_id: label?.id ?? null }));
  labels.on("change", () => openProposals.length && setOpenProposals(openProposals));
  batches.on("replay", ({ about, direction }) => {
    const { proposal, index } = about ?? {};
    if (!proposal) return;
    if (direction === "redo") return setOpenProposals(listOtherProposals(proposal));
    setOpenProposals(listOtherProposals(proposal).toSpliced(index, 0, proposal));
    selectProposal(proposal);
  });
  bindKeys([
    { group: "Maps", keys: "g", title: "Suggest boxes, or go to the next", run: selectNext },
    {
      group: "Maps",
      keys: "a",
      title: "Accept the suggestion; so does a label's key, or a drag",
      run: () => decideSelected("accept"),
    },
    { group: "Maps", keys: "x", title: "Reject the suggestion", run: () => decideSelected("reject") },
  ]);
}
