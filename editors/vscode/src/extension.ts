// Starts `bmod lsp` for the scripts that are open.
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;
let lastRestart = Promise.resolve();

async function offerSetting(command: string): Promise<void> {
  const choice = await vscode.window.showErrorMessage(
    `"${command} lsp" did not start, so scripts are only highlighted. Install bmod, or say where it is.`,
    "Set bmod.path",
  );
  if (choice) await vscode.commands.executeCommand("workbench.action.openSettings", "bmod.path");
}

async function start(files: vscode.FileSystemWatcher): Promise<void> {
  const command = vscode.workspace.getConfiguration("bmod").get<string>("path") || "bmod";
  client = new LanguageClient(
    "bmod",
    "bmod",
    { command, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "bmod" })),
      synchronize: { fileEvents: files },
    },
  );
  try {
    await client.start();
  } catch {
    void offerSetting(command);
  }
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.dispose();
  client = undefined;
}

export function activate(context: vscode.ExtensionContext): Promise<void> {
  const files = vscode.workspace.createFileSystemWatcher("**/*.{bmod,csv,tsv,txt,dat,json,jsonl,ndjson}");
  // One at a time, and whether or not the last server stopped well.
  const restart = (): Promise<void> =>
    (lastRestart = lastRestart
      .then(deactivate)
      .catch(() => undefined)
      .then(() => start(files)));
  context.subscriptions.push(
    files,
    vscode.commands.registerCommand("bmod.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("bmod.path")) void restart();
    }),
  );
  return restart();
}
