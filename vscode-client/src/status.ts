// The status bar item: shows the active file's board, and switches it.

import * as vscode from "vscode";

/** The server's `loopsight/target` notification. */
export interface Target {
  uri: string;
  /** Null for a file without device code. */
  board: string | null;
  compiler: string | null;
  boards: string[];
  /** For a header or a host program: the source that it is analysed with. */
  partOf: string | null;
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
      await saveBoard({});
    } else if (picked === fromFile) {
      const [file] = (await vscode.window.showOpenDialog({ filters: { "Board specification": ["xml"] } })) ?? [];
      if (file) {
        await saveBoard({ customBoard: file.fsPath });
      }
    } else if (picked) {
      await saveBoard({ board: picked.label });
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
      const partOf = target.partOf ? `, with ${target.partOf}` : "";
      this.show(`$(circuit-board) ${target.board}${partOf}`, tooltip, "loopsight.selectBoard");
    } else {
      this.item.hide();
    }
  }

  private show(text: string, tooltip: string, command: string) {
    Object.assign(this.item, { text, tooltip, command });
    this.item.show();
  }
}

/** Among several workspace folders, it is for the active file's alone. */
async function saveBoard(values: { board?: string; customBoard?: string }) {
  const { Global, Workspace, WorkspaceFolder } = vscode.ConfigurationTarget;
  const file = vscode.window.activeTextEditor?.document.uri;
  const folders = vscode.workspace.workspaceFolders ?? [];
  const folder = folders.length > 1 && file ? vscode.workspace.getWorkspaceFolder(file) : undefined;
  const scope = folder ? WorkspaceFolder : folders.length ? Workspace : Global;
  const settings = vscode.workspace.getConfiguration("loopsight", folder);
  await settings.update("board", values.board, scope);
  // A custom board from a wider scope would win over the choice.
  await settings.update("customBoard", values.customBoard, scope);
  if (values.board && vscode.workspace.getConfiguration("loopsight", folder).get("customBoard")) {
    await settings.update("customBoard", "", scope);
  }
}
