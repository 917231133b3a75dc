"""Code actions: fixes for the findings on a line, refactorings at the cursor, and fix-all."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from lsprotocol import types as lsp

from loopsight.analysis import Analysis
from loopsight.errors import Cancelled
from loopsight.fixes.fix import Fix, Offers
from loopsight.fixes.fix_all import fix_all
from loopsight.fixes.offers import fixes_for, refactoring_sites, refactors_at
from loopsight.fixes.registry import all_rewrites
from loopsight.fixes.suppression import suppress
from loopsight.ir.design import Gap
from loopsight.output.pages.change import fix_notes
from loopsight.rules.finding import Finding
from loopsight.source.figures import count, listing
from loopsight.source.files import printable
from loopsight.source.positions import Location
from loopsight_lsp.changes import STALE, is_current, is_large, make_fix
from loopsight_lsp.designs import Outcome
from loopsight_lsp.diagnostics import DiagnosticWriter
from loopsight_lsp.edits import apply, workspace_edit
from loopsight_lsp.features.offload import offload_actions
from loopsight_lsp.features.optimize import optimize_actions
from loopsight_lsp.features.supply import gap_commands, size_fixes
from loopsight_lsp.features.tune import tune_actions
from loopsight_lsp.progress import progress_bar
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Document

FIX_ALL = "source.fixAll.loopsight"
CHOOSE = "loopsight.chooseFix"
APPLY = "loopsight.applyFix"
REVIEW = "loopsight.reviewFix"
SHOW_MESSAGE = "loopsight.showMessage"
_QUICK_FIX, _REWRITE = lsp.CodeActionKind.QuickFix, lsp.CodeActionKind.RefactorRewrite
_MOST_FINDINGS = 8  # a selection of the whole file would otherwise try every fix in it


def register(server: Server) -> None:
    options = lsp.CodeActionOptions(code_action_kinds=[_QUICK_FIX, _REWRITE, FIX_ALL])
    server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, options)(code_actions)
    server.command(SHOW_MESSAGE)(show_message)
    server.command(APPLY)(apply_offered)
    server.command(CHOOSE)(choose_fix)
    server.command(REVIEW)(review_fix)


def show_message(ls: Server, message: str) -> None:
    ls.tell(message, lsp.MessageType.Warning)


@request
async def code_actions(ls: Server, params: lsp.CodeActionParams) -> Sequence[lsp.CodeAction | lsp.Command]:
    if not (found := await ls.analysed(params.text_document.uri)):
        return []
    document, outcome = found
    only = params.context.only

    def wants(kind: str) -> bool:
        return not only or any(kind == each or kind.startswith(each + ".") for each in only)

    actions: list[lsp.CodeAction] = []
    if outcome.analysis:
        menu = _Menu(ls, document, outcome, outcome.analysis, params)
        if wants(_QUICK_FIX):
            actions += await menu.quick_fixes()
        if wants(_REWRITE):
            actions += await menu.refactorings({action.title for action in actions})
        actions[:0] = menu.deferred()
        # Fixing everything takes long, so it is tried only when asked for, or sure to do something.
        if wants(FIX_ALL) and (only or (menu.is_invoked and any(action.is_preferred for action in actions))):
            actions += await menu.fix_everything()
    if wants(_REWRITE):
        actions += offload_actions(document, outcome, params.range.start.line + 1)
    if not ls.supports("text_document.code_action.code_action_literal_support"):
        ls.commanded = {action.title: (action, outcome) for action in actions if action.edit}
        commands = (
            lsp.Command(each.title, APPLY, arguments=[each.title]) if each.edit else each.command
            for each in actions
        )
        return list(filter(None, commands))
    for action in [] if ls.supports("text_document.code_action.is_preferred_support") else actions:
        action.is_preferred = None
    return sorted(actions, key=lambda action: action.disabled is not None)


@contextmanager
def _unless_stale(ls: Server) -> Iterator[None]:
    """Editors pass over the protocol's error for changed text in silence."""
    try:
        yield
    except Cancelled:
        ls.tell(STALE, lsp.MessageType.Warning)
        raise


@request
async def review_fix(ls: Server, uri: str, title: str) -> None:
    _, outcome = await ls.opened(uri)
    fixes = {fix.title: fix for offers in outcome.offers.values() for fix in offers.fixes}
    with _unless_stale(ls):
        if title not in fixes:
            raise Cancelled
        await make_fix(ls, fixes[title], outcome, show=True)


@request
async def apply_offered(ls: Server, title: str) -> None:
    """For a client that takes commands, but no action with an edit in it."""
    action, outcome = ls.commanded.get(title, (None, None))
    with _unless_stale(ls):
        if not (action and action.edit and outcome and is_current(ls, outcome)):
            raise Cancelled
    await apply(ls, title, action.edit, map(str, (action.command and action.command.arguments) or ()))


@request
async def choose_fix(ls: Server, uri: str, version: int, place: list[int]) -> None:
    """Tries the rewrites that a request for the resting cursor left out, and applies the user's choice."""
    with _unless_stale(ls):
        await _choose_fix(ls, uri, version, place)


async def _choose_fix(ls: Server, uri: str, version: int, place: list[int]) -> None:
    found = await ls.analysed(uri)
    if not (found and found[0].version == version and (analysis := found[1].analysis)):
        raise Cancelled
    selected = lsp.Range(lsp.Position(*place[:2]), lsp.Position(*place[2:]))
    asked = lsp.CodeActionParams(lsp.TextDocumentIdentifier(uri), selected, lsp.CodeActionContext([]))
    menu = _Menu(ls, *found, analysis, asked)
    async with progress_bar(ls, lsp.WorkDoneProgressBegin("Trying rewrites")):
        offers = await menu.all_offers()
    if not (fixes := {printable(fix.title): fix for each in offers for fix in each.fixes}):
        reasons = (f" {refusal.action}: {refusal.reason}." for each in offers for refusal in each.refusals)
        ls.tell("No rewrite gains anything here." + "".join(dict.fromkeys(reasons)))
    elif (chosen := await ls.choose("Rewrites, with gain and price", list(fixes))) is not None:
        await make_fix(ls, list(fixes.values())[chosen], found[1])


@dataclass(frozen=True)
class _Menu:
    server: Server
    document: Document
    outcome: Outcome
    analysis: Analysis
    params: lsp.CodeActionParams
    untried: list[Hashable] = field(default_factory=list)

    @property
    def is_invoked(self) -> bool:
        """By the user, rather than by the cursor coming to rest."""
        return self.params.context.trigger_kind != lsp.CodeActionTriggerKind.Automatic

    async def quick_fixes(self) -> list[lsp.CodeAction]:
        actions = await self._supplies()
        actions += (action for offers in await self._fixes() for action in self._offered(offers, _QUICK_FIX))
        actions += (
            self._action(fix, _QUICK_FIX)
            for fix in size_fixes(self.analysis, self.document.path, self._lines)
        )
        ignoring = (suppress(self.analysis, each) for each in self._findings_here())
        actions += [self._action(fix, _QUICK_FIX) for fix in ignoring if fix]
        return list({action.title: action for action in actions}.values())

    async def refactorings(self, offered: set[str]) -> list[lsp.CodeAction]:
        offers = await self._refactorings()
        actions = [action for action in self._offered(offers, _REWRITE) if action.title not in offered]
        here = self.document, self.analysis, self.params.range.start.line + 1
        return [*actions, *optimize_actions(*here), *tune_actions(*here)]

    async def all_offers(self) -> list[Offers]:
        return [*await self._fixes(), await self._refactorings()]

    def deferred(self) -> list[lsp.CodeAction]:
        """One action that stands for all that was not tried."""
        if not self.untried:
            return []
        findings = [each for each in self.untried if isinstance(each, Finding)]
        codes = listing(list(dict.fromkeys(each.code for each in findings))) if findings else ""
        title = f"Look for fixes for {codes}" if findings else "Look for refactorings"
        start, end = self.params.range.start, self.params.range.end
        place = [start.line, start.character, end.line, end.character]
        command = lsp.Command(title, CHOOSE, arguments=[self.document.uri, self.document.version, place])
        kind = _QUICK_FIX if findings else _REWRITE
        return [lsp.CodeAction(title, kind, self._diagnostics(findings), command=command)]

    async def _supplies(self) -> list[lsp.CodeAction]:
        return [
            lsp.CodeAction(command.title, _QUICK_FIX, self._diagnostics([finding]), command=command)
            for finding in self._findings_here()
            if isinstance(finding.subject, Gap)
            for command in await gap_commands(self.server, self.document, self.outcome, finding.subject)
        ]

    @property
    def _lines(self) -> range:
        return range(self.params.range.start.line + 1, self.params.range.end.line + 2)

    def _findings_here(self) -> list[Finding]:
        return [each for each in self.analysis.findings if self._is_selected(each.location)][:_MOST_FINDINGS]

    async def _fixes(self) -> list[Offers]:
        """For the findings here, and then for those whose cause is here."""
        findings, fixable = (
            self.analysis.findings,
            {c for each in all_rewrites().values() for c in each.codes},
        )
        caused = [each for each in findings if any(self._is_selected(note.location) for note in each.notes)]
        return [
            await self._offers(finding, partial(fixes_for, self.analysis, finding))
            for finding in list(dict.fromkeys(self._findings_here() + caused))[:_MOST_FINDINGS]
            if finding.code in fixable
        ]

    async def _refactorings(self) -> Offers:
        where = self.document.path, self.server.codec.offset(self.document.text, self.params.range.start)
        sites = refactoring_sites(self.analysis, *where)
        key = tuple(site.subject for site in sites.values())
        return await self._offers(key, partial(refactors_at, self.analysis, *where)) if sites else Offers()

    async def fix_everything(self) -> list[lsp.CodeAction]:
        result = await self.server.session.aside(
            self.document,
            lambda checkpoint: fix_all(self.analysis, paths=[self.document.path], checkpoint=checkpoint),
        )
        if not result.edits:
            return []
        edit = workspace_edit(self.server, result.edits, self.outcome.texts, self.outcome.stamps)
        return [
            lsp.CodeAction(
                f"Apply all safe fixes in this file ({count(len(result.applied))})", FIX_ALL, edit=edit
            )
        ]

    async def _offers(self, key: Hashable, find: Callable[..., Offers]) -> Offers:
        """Each fix costs an analysis, so none is tried for a cursor that only comes to rest."""
        known = self.outcome.offers
        if key not in known and not self.is_invoked:
            self.untried.append(key)
            return Offers()
        if key not in known:
            known[key] = await self.server.session.reanalyse(
                lambda checkpoint: find(cache=self.outcome.trial_cache, checkpoint=checkpoint)
            )
        return known[key]

    def _is_selected(self, at: Location) -> bool:
        """By line: in some editors the cursor is seldom right on the squiggle."""
        return (
            at.path == self.document.path and at.line < self._lines.stop and self._lines.start <= at.end_line
        )

    def _offered(self, offers: Offers, kind: lsp.CodeActionKind) -> Iterator[lsp.CodeAction]:
        for index, fix in enumerate(offers.fixes):
            # Our extension shows a large change before it is made. Other editors have previews of their own.
            is_shown_first = self.server.has_extension and is_large(fix, self.outcome.texts)
            action = self._action(fix, kind, is_shown_first=is_shown_first)
            action.is_preferred = kind == _QUICK_FIX and index == 0 and fix.safe
            yield action
        if self.is_invoked and self.server.supports("text_document.code_action.disabled_support"):
            for refusal in offers.refusals:
                reason = lsp.CodeActionDisabled(printable(refusal.reason))
                yield lsp.CodeAction(printable(refusal.action), kind, disabled=reason)

    def _diagnostics(self, findings: Sequence[Finding]) -> list[lsp.Diagnostic] | None:
        written = map(DiagnosticWriter(self.outcome.texts, self.server).of, findings)
        return [self.server.protocol.structure(each, lsp.Diagnostic) for each in written] or None

    def _action(self, fix: Fix, kind: lsp.CodeActionKind, *, is_shown_first: bool = False) -> lsp.CodeAction:
        texts = self.outcome.texts
        action = lsp.CodeAction(
            printable(fix.title), kind, self._diagnostics([fix.finding] if fix.finding else [])
        )
        if is_shown_first:
            action.command = lsp.Command(action.title, REVIEW, arguments=[self.document.uri, fix.title])
        else:
            action.edit = workspace_edit(self.server, fix.edits, texts, self.outcome.stamps)
            if notes := fix_notes(fix):
                action.command = lsp.Command("Show what the host must do", SHOW_MESSAGE, arguments=notes)
        return action
