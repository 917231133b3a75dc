// The HTML report, in a panel beside the source.

import * as path from "node:path";
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

let panel: vscode.WebviewPanel | undefined;

export async function showReport(client: LanguageClient, uri: vscode.Uri) {
  const html = await client.sendRequest<string>("loopsight/reportPage", { uri: uri.toString() });
  if (!panel) {
    panel = vscode.window.createWebviewPanel("loopsight.report", "", vscode.ViewColumn.Beside, {
      enableScripts: true,
      enableFindWidget: true,
      localResourceRoots: [],
    });
    panel.onDidDispose(() => (panel = undefined));
  }
  panel.title = `loopsight: ${path.basename(uri.fsPath)}`;
  panel.webview.html = html;
  panel.reveal();
}
