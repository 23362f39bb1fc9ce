// Drives the program that BMOD names with the protocol library under VS Code's own client.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import * as lsp from "vscode-languageserver-protocol/node";

const lines = [
  'data d = read("farms.csv")',
  "μ[f in levels(d.farm)] ~ Normal(0, 10)",
  'note = "😀"; observe d.crop ~ Normal(μ[d.farm], sigma)',
];

test("a session from start to exit", { timeout: 60_000 }, async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "bmod é "));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "farms.csv"), "farm,crop\nnorth,3.5\nsouth,4.5\n");
  const server = spawn(process.env.BMOD, ["lsp"], { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => server.kill());
  const client = lsp.createProtocolConnection(server.stdout, server.stdin);
  client.listen();

  const textDocument = { uri: pathToFileURL(join(folder, "model.bmod")).href };
  const after = (line, text) => ({
    textDocument,
    position: { line, character: lines[line].indexOf(text) + text.length },
  });
  const diagnosticsAfter = (notification, parameters) =>
    new Promise((resolve) => {
      client.onNotification(lsp.PublishDiagnosticsNotification.type, resolve);
      client.sendNotification(notification.type, parameters);
    });

  await assert.rejects(client.sendRequest(lsp.HoverRequest.type, after(0, "d")), {
    code: lsp.ErrorCodes.ServerNotInitialized,
  });
  const { capabilities } = await client.sendRequest(lsp.InitializeRequest.type, {
    processId: null,
    rootUri: null,
    capabilities: {},
  });
  assert.equal(capabilities.textDocumentSync.change, lsp.TextDocumentSyncKind.Full);
  await client.sendNotification(lsp.InitializedNotification.type, {});

  const opened = await diagnosticsAfter(lsp.DidOpenTextDocumentNotification, {
    textDocument: { ...textDocument, languageId: "bmod", version: 1, text: lines.join("\n") },
  });
  assert.equal(opened.diagnostics.length, 1);
  const [fault] = opened.diagnostics;
  assert.ok(lsp.Diagnostic.is(fault));
  assert.equal(fault.severity, lsp.DiagnosticSeverity.Error);
  assert.equal(lines[2].slice(fault.range.start.character, fault.range.end.character), "sigma");

  const hover = await client.sendRequest(lsp.HoverRequest.type, after(2, "μ"));
  assert.ok(lsp.Hover.is(hover));
  assert.equal(hover.contents.kind, lsp.MarkupKind.PlainText);
  assert.match(hover.contents.value, /"north" and "south"/);

  const columns = await client.sendRequest(lsp.CompletionRequest.type, after(2, "d.cr"));
  const crop = columns.find((item) => item.label === "crop");
  assert.equal(crop.kind, lsp.CompletionItemKind.Field);
  assert.deepEqual(crop.textEdit.range, { start: after(2, "d.").position, end: after(2, "d.cr").position });

  const help = await client.sendRequest(lsp.SignatureHelpRequest.type, after(2, "], "));
  const [signature] = help.signatures;
  assert.equal(signature.label.slice(...signature.parameters[help.activeParameter].label), "sd");

  const definition = await client.sendRequest(lsp.DefinitionRequest.type, after(2, "μ"));
  assert.deepEqual(definition, lsp.Location.create(textDocument.uri, lsp.Range.create(1, 0, 1, 1)));

  const outline = await client.sendRequest(lsp.DocumentSymbolRequest.type, { textDocument });
  assert.deepEqual(
    outline.map((symbol) => [symbol.name, symbol.kind, symbol.location.range.start.line]),
    [
      ["d", lsp.SymbolKind.Constant, 0],
      ["μ", lsp.SymbolKind.Variable, 1],
      ["note", lsp.SymbolKind.Field, 2],
    ],
  );

  const mended = await diagnosticsAfter(lsp.DidChangeTextDocumentNotification, {
    textDocument: { ...textDocument, version: 2 },
    contentChanges: [{ text: ["sigma ~ HalfNormal(1)", ...lines].join("\n") }],
  });
  assert.deepEqual(mended, { ...textDocument, version: 2, diagnostics: [] });
  const closed = await diagnosticsAfter(lsp.DidCloseTextDocumentNotification, { textDocument });
  assert.deepEqual(closed.diagnostics, []);

  assert.equal(await client.sendRequest(lsp.ShutdownRequest.type), null);
  const ended = once(server, "exit");
  await client.sendNotification(lsp.ExitNotification.type);
  assert.deepEqual(await ended, [0, null]);
  client.dispose();
});
