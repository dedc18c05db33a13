// Choosing files, or dropping files and folders.

import { toast } from "../actions.js";
import { h } from "../dom.js";
import { isRecording } from "../file-names.js";

/** `add` is called with the files, and with the number of non-media files that were skipped in folders. */
export function dropZone(add) {
  const picker = h("input.unseen", { type: "file", multiple: true });
  const zone = h(
    "label.drop",
    picker,
    h("strong", "Drop files here, or choose them"),
    h("span.soft", "Audio, video, a folder of them, or a manifest of sources as CSV or a workbook"),
  );
  picker.onchange = () => {
    add([...picker.files], 0);
    picker.value = "";
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    takeDropped([...event.dataTransfer.items], add).catch((error) => toast(error.message));
  };
  return zone;
}

async function takeDropped(items, add) {
  // The items can be read only while the event lasts.
  const dropped = items.map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const loose = dropped.flatMap(({ entry, file }) => (entry?.isDirectory ? [] : (file ?? [])));
  const inFolders = [];
  for (const { entry } of dropped.filter(({ entry }) => entry?.isDirectory))
    for await (const file of filesIn(entry)) inFolders.push(file);
  const recordings = inFolders.filter(isRecording);
  add([...loose, ...recordings], inFolders.length - recordings.length);
}

async function* filesIn(folder) {
  const [reader, entries] = [folder.createReader(), []];
  for (let page; (page = await new Promise((...settle) => reader.readEntries(...settle))).length;)
    entries.push(...page);
  entries.sort((one, other) => one.name.localeCompare(other.name, undefined, { numeric: true }));
  for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
    if (entry.isDirectory) yield* filesIn(entry);
    else {
      const file = await new Promise((...settle) => entry.file(...settle));
      // Two folders may each hold a call.wav, so the name keeps the folders below the one that was dropped.
      yield Object.assign(file, { pathInFolder: entry.fullPath.split("/").slice(2).join("/") });
    }
  }
}
