// The status bar item: shows the active file's board, and switches it.

import * as vscode from "vscode";

/** The server's `loopsight/target` notification. */
export interface Target {
  uri: string;
  /** Null for a file without device code. */
  board: string | null;
  compiler: string | null;
  boards: string[];
}

export class Status implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("loopsight.board", vscode.StatusBarAlignment.Right, 100);
  private readonly targets = new Map<string, Target>();
  private boards: string[] = [];
  private problem: string | undefined;
  private readonly listeners = [
    vscode.window.onDidChangeActiveTextEditor(() => {
      this.draw();
    }),
    vscode.workspace.onDidCloseTextDocument((document) => this.targets.delete(document.uri.toString())),
  ];

  constructor() {
    this.item.name = "loopsight board";
  }

  update(target: Target) {
    this.targets.set(vscode.Uri.parse(target.uri).toString(), target);
    this.boards = target.boards;
    this.draw();
  }

  /** Forgets the last server's targets; `problem` says why there is no server now. */
  reset(problem?: string) {
    this.targets.clear();
    this.problem = problem;
    this.draw();
  }

  async selectBoard() {
    const current = this.activeTarget()?.board;
    const fromFile = { label: "$(file) A board_spec.xml..." };
    const fromProject = { label: "$(discard) The project's own setting" };
    const builtIn = this.boards.map((label) => ({ label, description: label === current ? "in use" : "" }));
    const picked = await vscode.window.showQuickPick([...builtIn, fromFile, fromProject], {
      placeHolder: "The board to estimate for",
    });
    if (picked === fromProject) {
      await saveBoard(undefined);
    } else if (picked === fromFile) {
      const [file] = (await vscode.window.showOpenDialog({ filters: { "Board specification": ["xml"] } })) ?? [];
      if (file) {
        await saveBoard(file.fsPath);
      }
    } else if (picked) {
      await saveBoard(picked.label);
    }
  }

  dispose() {
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }

  private activeTarget(): Target | undefined {
    return this.targets.get(vscode.window.activeTextEditor?.document.uri.toString() ?? "");
  }

  private draw() {
    const target = this.activeTarget();
    if (this.problem) {
      this.show("$(warning) loopsight", `${this.problem}. Click to try again.`, "loopsight.restart");
    } else if (target?.board) {
      const compiler = target.compiler ? ` and compiler ${target.compiler}` : "";
      const tooltip = `loopsight estimates for ${target.board}${compiler}. Click to choose another board.`;
      this.show(`$(circuit-board) ${target.board}`, tooltip, "loopsight.selectBoard");
    } else {
      this.item.hide();
    }
  }

  private show(text: string, tooltip: string, command: string) {
    Object.assign(this.item, { text, tooltip, command });
    this.item.show();
  }
}

async function saveBoard(board: string | undefined) {
  const { Global, Workspace } = vscode.ConfigurationTarget;
  const scope = vscode.workspace.workspaceFolders ? Workspace : Global;
  await vscode.workspace.getConfiguration("loopsight").update("board", board, scope);
}
