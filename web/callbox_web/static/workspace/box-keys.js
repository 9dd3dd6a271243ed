/** @import { KeyBinding } from "../shared/keys.js" */
/** @import { Spectrogram } from "../spectrogram/spectrogram.js" */
/** @import { Boxes } from "./boxes.js" */
import { bindKeys } from "../shared/keys.js";
import { moveShapes } from "../spectrogram/editing.js";
import { projectShapes } from "../spectrogram/shapes.js";
import { BOX_LAYER } from "./boxes.js";

const NUDGE_OFFSETS_PX = { Left: [-2, 0], Right: [2, 0], Up: [0, -2], Down: [0, 2] };

/**
 * Bind the shortcuts that select and edit boxes. Those that need a selection pass the key on if there is none.
 * @param {Spectrogram} spectrogram
 * @param {Boxes} boxes
 * @param {import("./history.js").History} history
 */
export function bindBoxKeys(spectrogram, boxes, history) {
  const { viewport } = spectrogram;

  /** @param {number} offset */
  function selectNeighbour(offset) {
    const [selected] = boxes.getSelected();
    const { start_s, end_s } = spectrogram.view;
    const index = selected
      ? boxes.all.findIndex(({ uuid }) => uuid === selected.uuid) + offset
      : offset > 0
        ? boxes.all.findIndex((box) => box.start_s >= start_s)
        : boxes.all.findLastIndex((box) => box.end_s <= end_s);
    const box = boxes.all[index];
    if (!box) return;
    boxes.select([box]);
    // The span is truncated, so that one long box does not change the zoom for the following ones.
    spectrogram.scrollIntoView({ ...box, end_s: Math.min(box.end_s, box.start_s + 0.9 * viewport.span_s) });
  }

  /** @type {(run: KeyBinding["run"]) => KeyBinding["run"]} */
  const requireSelection = (run) => (event, key) => boxes.getSelected().length > 0 && run(event, key);

  /** @type {KeyBinding[]} */
  const bindings = [
    {
      keys: ["[", "]"],
      title: "Previous, next box",
      repeats: true,
      run: (_, key) => selectNeighbour(key === "]" ? 1 : -1),
    },
    {
      keys: "Ctrl+a",
      title: "Select the boxes in view (Shift and a click or drag picks some)",
      run() {
        const ids = projectShapes(spectrogram.layers.get(BOX_LAYER)?.shapes ?? [], viewport).map(
          ({ shape }) => shape.id,
        );
        spectrogram.select(BOX_LAYER, ids);
      },
    },
    {
      keys: "Escape",
      title: "Select nothing",
      run() {
        boxes.select([]);
        spectrogram.setCursor(null);
      },
    },
    {
      keys: "u",
      title: "Unsure, or sure again",
      run: requireSelection(() =>
        boxes.changeSelected({ sure: !boxes.getSelectedInView().some(({ sure }) => sure) }, "Unsure"),
      ),
    },
    {
      keys: ["Delete", "Backspace"],
      title: "Delete",
      run: requireSelection(() => boxes.changeSelected({ deleted: true }, "Delete")),
    },
    {
      keys: Object.keys(NUDGE_OFFSETS_PX).map((direction) => `Ctrl+Arrow${direction}`),
      title: "Nudge, with any arrow",
      run: requireSelection((_, key) => {
        const [dx, dy] = NUDGE_OFFSETS_PX[/** @type {keyof typeof NUDGE_OFFSETS_PX} */ (key.replace("Ctrl+Arrow", ""))];
        const shift_s = (dx / viewport.width) * viewport.span_s;
        spectrogram.emitEdit(moveShapes(spectrogram.selectedShapesInView, shift_s, dy, viewport));
        boxes.reportSelectedOutOfView();
      }),
    },
    { keys: "Ctrl+z", title: "Undo", run: () => history.replayStep("undo") },
    { keys: ["Ctrl+Shift+z", "Ctrl+y"], title: "Redo", run: () => history.replayStep("redo") },
  ];
  spectrogram.signal.addEventListener("abort", bindKeys(bindings.map((binding) => ({ ...binding, group: "Boxes" }))));
}
