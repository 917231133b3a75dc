// Starts and stops the server, and says what is wrong when it cannot.

import { homedir } from "node:os";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import { inert } from "./messages";
import { askOnPage } from "./panel";
import { findServer, installServer, run } from "./programs";
import { Report } from "./report";
import type { Status, Target } from "./status";

// By default, all that comes on standard error would be logged as an error.
function forwardLog(input: NodeJS.ReadableStream, log: vscode.LogOutputChannel) {
  createInterface({ input }).on("line", (line) => {
    const [, level, message] = /^[\d:]+ (INFO|WARNING|ERROR) (.*)/.exec(line) ?? [];
    log[level === "INFO" ? "info" : level === "WARNING" ? "warn" : "error"](message ?? line);
  });
}

export class Connection {
  client: LanguageClient | undefined;
  readonly report = new Report(() => this.client);
  private command: string | undefined;
  private lastChange: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly status: Status,
  ) {}

  /** `quiet` is for plain C and C++, whose authors may not want loopsight at all. */
  restart(quiet = false): Promise<unknown> {
    this.lastChange = this.lastChange
      .then(() => this.stop())
      .then(() => this.start(quiet))
      .catch((error: unknown) => void this.complain("loopsight cannot start", error, quiet));
    return this.lastChange;
  }

  /** For when another Python environment is selected, which may or may not hold another server. */
  async followEnvironment(quiet: boolean) {
    if ((await findServer(this.context).catch(() => this.command)) !== this.command) {
      await this.restart(quiet);
    }
  }

  async install() {
    try {
      const installed = await vscode.window.withProgress(
        { location: vscode.ProgressLocation.Notification, title: "Installing loopsight" },
        () => installServer(this.context, this.log),
      );
      await this.restart();
      if (this.command && this.command !== installed) {
        const message = `loopsight is installed, but ${this.command} comes first and is in use.`;
        void vscode.window.showInformationMessage(inert(message));
      }
    } catch (error) {
      const kept = this.client ? ", so the present server stays" : "";
      void this.complain(`loopsight cannot be installed${kept}`, error, false);
    }
  }

  async stop() {
    const client = this.client;
    this.client = undefined;
    this.status.reset();
    this.report.refreshSoon();
    await client?.dispose().catch((error: unknown) => {
      this.log.warn(String(error));
    });
  }

  private async start(quiet: boolean) {
    const command = (this.command = await findServer(this.context));
    if (!command) {
      this.log.warn("No loopsight program is in the selected Python environment or on PATH");
      if (!quiet) {
        void this.offerInstall();
      }
      return;
    }
    this.log.info(`Starting ${command} (${await run(command, ["--version"])})`);
    this.client = this.makeClient(command);
    await this.client.start();
  }

  private makeClient(command: string): LanguageClient {
    const client = new LanguageClient(
      "loopsight",
      { command, args: ["server"], options: { cwd: homedir() } },
      {
        documentSelector: ["opencl", "c", "cpp"].flatMap((language) => [
          { scheme: "file", language },
          { scheme: "untitled", language },
        ]),
        outputChannel: this.log,
        stdioOptions: { stdout: forwardLog, stderr: forwardLog },
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationOptions: () => vscode.workspace.getConfiguration().get("loopsight"),
        middleware: {
          // Other editors get the page in a browser.
          executeCommand: (name, parameters, next): unknown =>
            name === "loopsight.openReport"
              ? this.report.show(vscode.Uri.parse(parameters[0] as string))
              : next(name, parameters),
          handleDiagnostics: (uri, diagnostics, next) => {
            next(uri, diagnostics);
            this.report.analysed(uri);
          },
        },
      },
    );
    client.registerFeature({
      fillClientCapabilities: (capabilities) => (capabilities.experimental = { loopsight: true }),
      initialize: () => undefined,
      getState: () => ({ kind: "static" }),
      clear: () => undefined,
    });
    client.onNotification("loopsight/target", (target: Target) => {
      this.status.update(target);
    });
    client.onRequest("loopsight/choose", async ({ question, answers }: { question: string; answers: string[] }) => {
      return (await vscode.window.showQuickPick(answers, { title: question, ignoreFocusOut: true })) ?? null;
    });
    client.onRequest("loopsight/ask", async ({ question }: { question: string }) => {
      return (await vscode.window.showInputBox({ prompt: question, ignoreFocusOut: true })) ?? null;
    });
    client.onRequest("loopsight/showPage", ({ title, html }: { title: string; html: string }) => askOnPage(title, html));
    return client;
  }

  private async offerInstall() {
    const problem = "The loopsight server is not installed";
    this.status.reset(problem);
    const choice = await vscode.window.showWarningMessage(
      `${problem}. Install the copy that this extension carries? pip will download the libraries that it needs.`,
      "Install",
      "Open Settings",
    );
    await this.follow(choice);
  }

  private async complain(what: string, error: unknown, quiet: boolean) {
    const problem = `${what}: ${error instanceof Error ? error.message : String(error)}`;
    this.log.error(problem, error instanceof Error ? (error.cause ?? "") : "");
    if (!quiet) {
      if (!this.client?.isRunning()) {
        this.status.reset(problem);
      }
      await this.follow(await vscode.window.showErrorMessage(inert(problem), "Open Settings", "Show Log"));
    }
  }

  private async follow(choice: "Install" | "Open Settings" | "Show Log" | undefined) {
    if (choice === "Install") {
      await this.install();
    } else if (choice === "Open Settings") {
      await vscode.commands.executeCommand("workbench.action.openSettings", "loopsight.serverPath");
    } else if (choice === "Show Log") {
      this.log.show();
    }
  }
}
