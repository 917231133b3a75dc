// Finds the server, or installs the one that this extension carries.

import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import which from "which";

interface PythonApi {
  environments: { getActiveEnvironmentPath(): { path: string } };
}

const SCRIPTS = process.platform === "win32" ? "Scripts" : "bin";
const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];

/** The server's path, or undefined if there is none. Throws if the setting names one that is not there. */
export async function findServer(context: vscode.ExtensionContext): Promise<string | undefined> {
  const configured = configuredServer();
  if (configured) {
    return which(configured).catch(() => {
      throw new Error(`the setting loopsight.serverPath names ${configured}, which is not a program`);
    });
  }
  const python = await selectedPython();
  const beside = python ? [path.dirname(python), path.join(path.dirname(python), SCRIPTS)] : [];
  const onPath = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  const folders = [...beside, ...onPath, path.join(privateEnvironment(context), SCRIPTS)];
  return (await which("loopsight", { path: folders.join(path.delimiter), nothrow: true })) ?? undefined;
}

export async function installServer(context: vscode.ExtensionContext, log: vscode.LogOutputChannel) {
  const environment = privateEnvironment(context);
  const wheel = context.asAbsolutePath(`out/loopsight-${version(context)}-py3-none-any.whl`);
  const python = await findPython();
  try {
    log.info(await run(python, ["-I", "-m", "venv", "--clear", environment]));
    log.info(await run(path.join(environment, SCRIPTS, "python"), ["-I", "-m", "pip", "install", wheel]));
  } catch (error) {
    await rm(environment, { recursive: true, force: true });
    throw error;
  }
}

/** Runs a program away from the workspace. A failure's message is the last thing that the program said. */
export async function run(program: string, parameters: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, parameters, { cwd: homedir() })).stdout.trim();
  } catch (error) {
    const { stderr, stdout, message } = error as Error & { stderr?: string; stdout?: string };
    const said = [stderr, stdout, message].map((text) => text?.trim()).find(Boolean) ?? "";
    throw new Error(`${program} failed: ${said.slice(said.lastIndexOf("\n") + 1)}`, { cause: error });
  }
}

// VS Code itself withholds a workspace's value of this setting until the workspace is trusted.
function configuredServer(): string {
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath : undefined;
  const value = vscode.workspace.getConfiguration("loopsight").get("serverPath", "");
  const expanded = value.replace(/^~(?=[/\\])/, homedir).replace(/^\$\{workspaceFolder\}/, ".");
  return /[/\\]/.test(expanded) ? path.resolve(folder ?? homedir(), expanded) : expanded;
}

// The selected environment may lie in the workspace, so it counts only once that is trusted.
async function selectedPython(): Promise<string | undefined> {
  const extension = vscode.extensions.getExtension<PythonApi>("ms-python.python");
  if (!extension || !vscode.workspace.isTrusted) {
    return undefined;
  }
  const selected = (await extension.activate()).environments.getActiveEnvironmentPath().path;
  return path.isAbsolute(selected) ? selected : undefined;
}

async function findPython(): Promise<string> {
  const selected = await selectedPython();
  for (const python of selected ? [selected, ...PYTHONS] : PYTHONS) {
    const recent = await run(python, ["-I", "-c", "import sys; print(sys.version_info >= (3, 11))"]).catch(String);
    if (recent === "True") {
      return python;
    }
  }
  throw new Error("it needs Python 3.11 or later, and there is none on PATH");
}

function privateEnvironment(context: vscode.ExtensionContext): string {
  return path.join(context.globalStorageUri.fsPath, `server-${version(context)}`);
}

function version(context: vscode.ExtensionContext): string {
  return (context.extension.packageJSON as { version: string }).version;
}
