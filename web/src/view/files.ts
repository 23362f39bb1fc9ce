// The strip of files below the editor, and the ways in which a file comes in.
import type { Script, WrittenFile } from "../engine/protocol.ts";
import type { DataFiles } from "../store/data-files.ts";
import { button, byId, make, notify } from "./dom.ts";
import { save } from "./saving.ts";

const mostMegabytes = { data: 200, script: 1 };

export interface FileActions {
  preview(name: string): void;
  open(script: Script): void;
}

async function take(given: File[], files: DataFiles, actions: FileActions): Promise<void> {
  let last: string | undefined;
  for (const file of given) {
    const kind = /\.bmod$/i.test(file.name) ? "script" : "data";
    try {
      if (file.size > mostMegabytes[kind] * 2 ** 20) {
        notify(`${file.name} is too large: here a ${kind} file may have ${String(mostMegabytes[kind])} MB.`);
      } else if (file.name === "data") {
        notify("A file cannot be called just “data”. Name it data.csv or data.json.");
      } else if (kind === "script") {
        actions.open({ name: file.name, text: await file.text() });
      } else {
        last = (await files.add(file)).name;
      }
    } catch {
      notify(`${file.name} could not be read. If it is a folder, drop in the files that it holds.`);
    }
  }
  if (last !== undefined) actions.preview(last);
}

export function acceptFiles(files: DataFiles, actions: FileActions): void {
  const chooser = byId("chooser") as HTMLInputElement;
  byId("add-file").onclick = () => chooser.click();
  chooser.onchange = () => {
    const chosen = [...(chooser.files ?? [])];
    chooser.value = "";
    void take(chosen, files, actions);
  };
  const markDropping = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
  };
  addEventListener("dragover", markDropping);
  addEventListener("dragleave", markDropping);
  addEventListener("drop", (event) => {
    markDropping(event);
    void take([...(event.dataTransfer?.files ?? [])], files, actions);
  });
}

export function showDataFiles(files: DataFiles, actions: FileActions): void {
  const remove = (name: string) => files.remove(name).then(() => byId("add-file").focus());
  byId("data-files").replaceChildren(
    ...files.all.map(({ name }) =>
      make(
        "li",
        {},
        button(name, () => actions.preview(name), { title: "See how it is read" }),
        button("×", () => remove(name), { ariaLabel: `Remove ${name}` }),
      ),
    ),
  );
}

export function showWrittenFiles(written: WrittenFile[]): void {
  byId("written").hidden = written.length === 0;
  byId("written-files").replaceChildren(
    ...written.map(({ name, bytes }) =>
      make("li", {}, button(`↓ ${name}`, () => save(name, bytes), { ariaLabel: `Download ${name}` })),
    ),
  );
}
