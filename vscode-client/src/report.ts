// The HTML report of one file. While it is open, it follows edits and settings.

import * as path from "node:path";
import * as vscode from "vscode";
import { type LanguageClient, LSPErrorCodes, ResponseError } from "vscode-languageclient/node";
import { inert } from "./messages";
import { openPanel } from "./panel";

const PAUSE_MS = 400;

export class Report {
  private panel: vscode.WebviewPanel | undefined;
  private uri: vscode.Uri | undefined;
  private timer: NodeJS.Timeout | undefined;
  private latest = 0;

  constructor(private readonly client: () => LanguageClient | undefined) {}

  async show(uri: vscode.Uri) {
    const page = await this.fetch(uri);
    if (page instanceof Error) {
      const message = `There is no report for ${path.basename(uri.path)}: ${page.message}.`;
      void vscode.window.showInformationMessage(inert(message));
      return;
    }
    this.uri = uri;
    this.panel ??= this.open();
    this.panel.title = `loopsight: ${path.basename(uri.path)}`;
    this.panel.webview.html = page ?? notice("The file is being analysed.");
    this.panel.reveal(undefined, true);
  }

  /** The server has new results for a file. The page is made again once the typing pauses. */
  analysed(uri: vscode.Uri) {
    if (uri.toString() === this.uri?.toString()) {
      this.refreshSoon();
    }
  }

  refreshSoon() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), PAUSE_MS);
  }

  private open(): vscode.WebviewPanel {
    const panel = openPanel("loopsight.report");
    panel.onDidChangeViewState(() => {
      this.refreshSoon();
    });
    panel.onDidDispose(() => (this.panel = this.uri = undefined));
    return panel;
  }

  private async refresh() {
    const { panel, uri } = this;
    if (!panel?.visible || !uri) {
      return;
    }
    const turn = ++this.latest;
    const page = await this.fetch(uri);
    if (page && turn === this.latest && uri === this.uri) {
      panel.webview.html = page instanceof Error ? notice(`There is no report now: ${page.message}.`) : page;
    }
  }

  /** Null if an edit came first: its analysis will call `analysed`. */
  private async fetch(uri: vscode.Uri): Promise<string | Error | null> {
    try {
      if (uri.scheme === "file") {
        await vscode.workspace.openTextDocument(uri); // The server forgets a file whose tab is closed.
      }
      const page = await this.client()?.sendRequest<string>("loopsight/reportPage", { uri: uri.toString() });
      return page ?? new Error("loopsight is not running");
    } catch (error) {
      const isOvertaken = error instanceof ResponseError && error.code === LSPErrorCodes.ContentModified;
      return isOvertaken ? null : error instanceof Error ? error : new Error(String(error));
    }
  }
}

function notice(text: string): string {
  const escaped = text.replace(/[&<>]/g, (character) => `&#${String(character.charCodeAt(0))};`);
  return `<!doctype html><meta http-equiv="Content-Security-Policy" content="default-src 'none'"><p>${escaped}</p>`;
}
