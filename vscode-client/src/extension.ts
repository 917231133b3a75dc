// Wires the commands to the server. All analysis happens there.

import * as vscode from "vscode";
import { Connection } from "./connection";
import { onEnvironmentChange } from "./programs";
import { Status } from "./status";

let running: Connection | undefined;

export async function activate(context: vscode.ExtensionContext) {
  const log = vscode.window.createOutputChannel("loopsight", { log: true });
  const status = new Status();
  const connection = (running = new Connection(context, log, status));
  let wanted = vscode.workspace.textDocuments.some(holdsKernels);

  async function watchPython() {
    const listener = await onEnvironmentChange(() => void connection.followEnvironment(!wanted));
    context.subscriptions.push(...(listener ? [listener] : []));
  }

  context.subscriptions.push(
    log,
    status,
    vscode.commands.registerCommand("loopsight.restart", () => connection.restart()),
    vscode.commands.registerCommand("loopsight.install", () => connection.install()),
    vscode.commands.registerCommand("loopsight.selectBoard", () => status.selectBoard()),
    vscode.commands.registerCommand("loopsight.showLog", () => {
      log.show();
    }),
    vscode.commands.registerCommand("loopsight.showReport", async () => {
      const uri = vscode.window.activeTextEditor?.document.uri;
      if (connection.client && uri) {
        await connection.report.show(uri);
      } else {
        void vscode.window.showWarningMessage(uri ? "loopsight is not running." : "Open a file with kernels first.");
      }
    }),
    // The target of a finding's link.
    vscode.commands.registerCommand("loopsight.showRule", (page: string) =>
      vscode.commands.executeCommand("markdown.showPreviewToSide", vscode.Uri.parse(page)),
    ),
    vscode.workspace.onDidGrantWorkspaceTrust(() => connection.restart(!wanted).then(watchPython)),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("loopsight.serverPath")) {
        await connection.restart();
      } else if (change.affectsConfiguration("loopsight")) {
        await connection.client?.sendNotification("workspace/didChangeConfiguration", { settings: null });
      }
    }),
    vscode.workspace.onDidOpenTextDocument(async (document) => {
      if (!wanted && holdsKernels(document)) {
        wanted = true;
        if (!connection.client) {
          await connection.restart();
        }
      }
    }),
  );
  await connection.restart(!wanted);
  await watchPython();
}

export async function deactivate() {
  await running?.stop();
}

function holdsKernels(document: vscode.TextDocument): boolean {
  return document.languageId === "opencl" || (document.languageId === "cpp" && /\bsycl\b/.test(document.getText()));
}
