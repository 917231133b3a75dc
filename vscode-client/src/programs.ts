// Finds the server, or installs the one that this extension carries.

import { execFile } from "node:child_process";
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import which from "which";

interface PythonApi {
  environments: {
    getActiveEnvironmentPath(): { path: string };
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

const SCRIPTS = process.platform === "win32" ? "Scripts" : "bin";
const PREFIX = "server-";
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
  // The Python extension names either an interpreter or its environment's folder.
  const beside = python ? [path.join(python, SCRIPTS), path.dirname(python), path.join(path.dirname(python), SCRIPTS)] : [];
  const onPath = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  const own = await privateEnvironment(context);
  const folders = [...beside, ...onPath, ...(own ? [path.join(own, SCRIPTS)] : [])];
  return (await which("loopsight", { path: folders.join(path.delimiter), nothrow: true })) ?? undefined;
}

/**
 * Builds a new environment beside the present one, and switches to it only once its server runs. An environment
 * cannot be moved, so a file names the one in use. Returns the new server's path.
 */
export async function installServer(context: vscode.ExtensionContext, log: vscode.LogOutputChannel): Promise<string> {
  const storage = context.globalStorageUri.fsPath;
  const wheel = context.asAbsolutePath(`out/loopsight-${version(context)}-py3-none-any.whl`);
  const [python, previous] = await Promise.all([findPython(), privateEnvironment(context)]);
  await mkdir(storage, { recursive: true });
  const environment = await mkdtemp(path.join(storage, PREFIX));
  let server: string;
  try {
    log.info(await run(python, ["-I", "-m", "venv", environment]));
    log.info(await run(path.join(environment, SCRIPTS, "python"), ["-I", "-m", "pip", "install", wheel]));
    server = await which("loopsight", { path: path.join(environment, SCRIPTS) });
    log.info(await run(server, ["explain"]).then(() => `Installed ${server}`));
    await writeFile(path.join(environment, "name"), path.basename(environment));
    await rename(path.join(environment, "name"), pointer(context));
  } catch (error) {
    await rm(environment, { recursive: true, force: true });
    throw error;
  }
  // The previous one stays until the next install, as another window may be running it.
  for (const name of await readdir(storage)) {
    if (name.startsWith(PREFIX) && ![environment, previous].includes(path.join(storage, name))) {
      await rm(path.join(storage, name), { recursive: true, force: true }).catch((error: unknown) => {
        log.warn(String(error));
      });
    }
  }
  return server;
}

export async function onEnvironmentChange(listener: () => void): Promise<vscode.Disposable | undefined> {
  return (await pythonApi())?.environments.onDidChangeActiveEnvironmentPath(listener);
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
async function pythonApi(): Promise<PythonApi | undefined> {
  return vscode.workspace.isTrusted ? vscode.extensions.getExtension<PythonApi>("ms-python.python")?.activate() : undefined;
}

async function selectedPython(): Promise<string | undefined> {
  const selected = (await pythonApi())?.environments.getActiveEnvironmentPath().path;
  return selected && path.isAbsolute(selected) ? selected : undefined;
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

async function privateEnvironment(context: vscode.ExtensionContext): Promise<string | undefined> {
  const name = await readFile(pointer(context), "utf8").catch(() => undefined);
  return name && path.join(context.globalStorageUri.fsPath, name);
}

function pointer(context: vscode.ExtensionContext): string {
  return path.join(context.globalStorageUri.fsPath, `in-use-${version(context)}`);
}

function version(context: vscode.ExtensionContext): string {
  return (context.extension.packageJSON as { version: string }).version;
}
