// A page of the server's, in a panel beside the source. Its places lead back to the source.

import * as vscode from "vscode";

/** What the page's script posts when the reader clicks. */
interface Click {
  uri?: string;
  line?: number;
  answer?: number;
}

export function openPanel(type: string, onAnswer?: (answer: number) => void): vscode.WebviewPanel {
  const sourceColumn = vscode.window.activeTextEditor?.viewColumn ?? vscode.ViewColumn.One;
  const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: !onAnswer };
  const panel = vscode.window.createWebviewPanel(type, "", place, {
    enableScripts: true,
    enableFindWidget: true,
    localResourceRoots: [],
  });
  panel.webview.onDidReceiveMessage(async ({ uri, line, answer }: Click) => {
    if (answer !== undefined) {
      onAnswer?.(answer);
    } else if (uri && line) {
      await showLine(vscode.Uri.parse(uri), line, sourceColumn);
    }
  });
  return panel;
}

/** Shows a page whose buttons answer a question. Closing it gives no answer. */
export function askOnPage(title: string, html: string): Promise<number | null> {
  return new Promise((resolve) => {
    const panel = openPanel("loopsight.question", (answer) => {
      resolve(answer);
      panel.dispose();
    });
    panel.onDidDispose(() => {
      resolve(null);
    });
    panel.title = title;
    panel.webview.html = html;
  });
}

async function showLine(uri: vscode.Uri, line: number, column: vscode.ViewColumn) {
  const visible = vscode.window.visibleTextEditors.find((each) => each.document.uri.toString() === uri.toString());
  const selection = new vscode.Range(line - 1, 0, line - 1, 0);
  await vscode.window.showTextDocument(uri, { selection, viewColumn: visible?.viewColumn ?? column });
}
