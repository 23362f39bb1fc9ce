// Puts the page together.
import { Editor } from "./editor/editor.ts";
import { compileModule, Engine } from "./engine/engine.ts";
import type { DataFile, Script } from "./engine/protocol.ts";
import { workOffline } from "./offline/register.ts";
import { Runner } from "./runner.ts";
import { DataFiles } from "./store/data-files.ts";
import { scriptIn } from "./store/links.ts";
import { Scripts } from "./store/scripts.ts";
import { Activity } from "./view/activity.ts";
import { Answers } from "./view/answers.ts";
import { button, byId, make, notify } from "./view/dom.ts";
import { downloadItems, share } from "./view/exports.ts";
import { acceptFiles, type FileActions, showDataFiles, showWrittenFiles } from "./view/files.ts";
import { item, menu } from "./view/menus.ts";
import { readStatement, showPreview } from "./view/preview.ts";
import { Prompt } from "./view/prompt.ts";
import { toggleReference } from "./view/reference.ts";
import { setUpTheme } from "./view/theme.ts";

export interface Examples {
  welcome: Script;
  scripts: (Script & { shows: string })[];
  data: Script[];
}
declare const EXAMPLES: Examples;

const typingPauseMs = 300;

setUpTheme();
const compiled = compileModule();
const scripts = new Scripts(EXAMPLES.welcome);
const files = new DataFiles();
const exampleFiles = EXAMPLES.data.map(({ name, text }) => ({ name, id: name, blob: new Blob([text]) }));
// The examples' files are in the folder data/, where no file of the user's can be.
const allFiles = (): DataFile[] => [...exampleFiles, ...files.all];

const engine = new Engine(compiled, allFiles);
const services = new Engine(compiled, allFiles);
const reader = new Engine(compiled, () => files.all);
const answers = new Answers();
const runner = new Runner(engine, scripts, answers, new Activity());
const nameField = byId("name") as HTMLInputElement;
const editor = new Editor(services, (text, cause) => {
  if (cause !== "another tab") scripts.edit({ text });
  showName();
  runner.changed(cause === "drag" ? 0 : typingPauseMs);
});
new Prompt(runner, services);

function showName(): void {
  nameField.value = scripts.name;
  document.title = `${scripts.name} · bmod`;
}

function showScript(): void {
  showName();
  editor.open(scripts.script().text);
  runner.opened();
}

function open(script: Script): void {
  scripts.open(script);
  showScript();
}

function tellOf(fault: unknown): void {
  notify(fault instanceof Error ? fault.message : String(fault));
}

/** The fragment is dropped, so that a reload finds the edits and not the link again. */
async function takeLink(): Promise<boolean> {
  const script = await scriptIn(location.hash).catch(tellOf);
  if (!script) return false;
  scripts.open(script);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

function scriptItems(): HTMLElement[] {
  const rows = scripts.all().map((script) => {
    const remove = () => confirm(`Delete the script “${script.name}”?`) && scripts.remove(script);
    const edited = new Date(script.editedAt ?? 0).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const deleter = button("×", remove, { ariaLabel: `Delete ${script.name}` });
    return make("div", { className: "row" }, item(script.name, edited, () => open(script)), deleter);
  });
  return [
    item("New script", "", () => (open({ name: "script", text: "" }), editor.goTo(1))),
    item("Open a file…", "", () => byId("chooser").click()),
    rows.length > 0 ? make("hr") : make("p", { className: "faint" }, "What you edit is kept here, in this browser."),
    ...rows,
  ];
}

const fileActions: FileActions = {
  open,
  preview(name) {
    const statement = readStatement(name, scripts.script().text);
    void showPreview(reader, name, statement, () => editor.addFirstStatement(statement));
  },
};

menu("scripts", scriptItems);
menu("examples", () => EXAMPLES.scripts.map(({ name, text, shows }) => item(name, shows, () => open({ name, text }))));
menu("download", () => downloadItems(scripts, runner));
acceptFiles(files, fileActions);
byId("run").onclick = () => void runner.run();
byId("stop").onclick = () => runner.stop();
byId("share").onclick = () => void share(scripts).catch(tellOf);
byId("open-reference").onclick = () => void toggleReference();
nameField.onchange = () => (scripts.edit({ name: nameField.value }), showName());
addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  void runner.run();
});
addEventListener("hashchange", () => void takeLink().then((isTaken) => isTaken && showScript()));

answers.onLineChosen = (line) => editor.goTo(line);
runner.onFinished = () => showWrittenFiles(runner.written);
scripts.onCannotKeep = () => notify("This browser will not keep your script. Download it before you leave.");
scripts.onEditedElsewhere = ({ text }) => (showName(), editor.followAnotherTab(text));
files.onCannotKeep = () => notify("This browser will not keep that file, so it lasts only until a reload.");
files.onChange = () => {
  showDataFiles(files, fileActions);
  editor.checkAgain();
  runner.changed(0);
};

await Promise.all([takeLink(), files.load()]);
showDataFiles(files, fileActions);
showScript();
// Not before, so that the module is fetched once.
await compiled;
await workOffline().catch(() => undefined);
