"""Code actions: fixes for the findings on a line, refactorings at the cursor, and fix-all."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from lsprotocol import types as lsp

from loopsight.analysis import Analysis
from loopsight.errors import Cancelled
from loopsight.fixes.fix import Fix, Offers
from loopsight.fixes.fix_all import fix_all
from loopsight.fixes.offers import fixes_for, refactors_at
from loopsight.fixes.suppression import suppress
from loopsight.source.figures import count
from loopsight.source.files import printable
from loopsight.source.positions import Location
from loopsight_lsp.designs import Outcome
from loopsight_lsp.diagnostics import to_diagnostic
from loopsight_lsp.edits import apply, workspace_edit
from loopsight_lsp.features.offload import offload_actions
from loopsight_lsp.features.optimize import optimize_actions
from loopsight_lsp.features.tune import tune_actions
from loopsight_lsp.files import has_changed
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Document

FIX_ALL = "source.fixAll.loopsight"
APPLY = "loopsight.applyFix"
SHOW_MESSAGE = "loopsight.showMessage"
_QUICK_FIX, _REWRITE = lsp.CodeActionKind.QuickFix, lsp.CodeActionKind.RefactorRewrite
_MOST_FINDINGS = 8  # a selection of the whole file would otherwise try every fix in it


def register(server: Server) -> None:
    options = lsp.CodeActionOptions(code_action_kinds=[_QUICK_FIX, _REWRITE, FIX_ALL])
    server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, options)(code_actions)
    server.command(SHOW_MESSAGE)(show_message)
    server.command(APPLY)(apply_offered)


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


@request
async def apply_offered(ls: Server, title: str) -> None:
    """For a client that takes commands, but no action with an edit in it."""
    action, outcome = ls.commanded.get(title, (None, None))
    if not (action and action.edit and outcome) or has_changed(outcome.stamps, ls.session.open_texts()):
        raise Cancelled
    await apply(ls, title, action.edit, map(str, (action.command and action.command.arguments) or ()))


@dataclass(frozen=True)
class _Menu:
    server: Server
    document: Document
    outcome: Outcome
    analysis: Analysis
    params: lsp.CodeActionParams

    @property
    def is_invoked(self) -> bool:
        """By the user, rather than by the cursor coming to rest."""
        return self.params.context.trigger_kind != lsp.CodeActionTriggerKind.Automatic

    async def quick_fixes(self) -> list[lsp.CodeAction]:
        """For the findings here, and then for those whose cause is here."""
        findings = self.analysis.findings
        here = [each for each in findings if self._is_selected(each.location)][:_MOST_FINDINGS]
        caused = [each for each in findings if any(self._is_selected(note.location) for note in each.notes)]
        actions: list[lsp.CodeAction] = []
        for finding in list(dict.fromkeys(here + caused))[:_MOST_FINDINGS]:
            offers = await self._offers(finding, partial(fixes_for, self.analysis, finding))
            actions += self._offered(offers, _QUICK_FIX)
        actions += [self._action(fix, _QUICK_FIX) for each in here if (fix := suppress(self.analysis, each))]
        return list({action.title: action for action in actions}.values())

    async def refactorings(self, offered: set[str]) -> list[lsp.CodeAction]:
        offset = self.server.codec.offset(self.document.text, self.params.range.start)
        where = self.document.path, offset
        offers = await self._offers(where, partial(refactors_at, self.analysis, *where))
        actions = [action for action in self._offered(offers, _REWRITE) if action.title not in offered]
        here = self.document, self.analysis, self.params.range.start.line + 1
        return [*actions, *optimize_actions(*here), *tune_actions(*here)]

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
        """Remembered, as editors ask whenever the cursor moves, and each fix costs an analysis."""
        known = self.outcome.offers
        if key not in known:
            known[key] = await self.server.session.reanalyse(
                lambda checkpoint: find(cache=self.outcome.trial_cache, checkpoint=checkpoint)
            )
        return known[key]

    def _is_selected(self, at: Location) -> bool:
        """By line: in some editors the cursor is seldom right on the squiggle."""
        first, last = self.params.range.start.line + 1, self.params.range.end.line + 1
        return at.path == self.document.path and at.line <= last and first <= at.end_line

    def _offered(self, offers: Offers, kind: lsp.CodeActionKind) -> Iterator[lsp.CodeAction]:
        for index, fix in enumerate(offers.fixes):
            action = self._action(fix, kind)
            action.is_preferred = kind == _QUICK_FIX and index == 0 and fix.safe
            yield action
        if self.is_invoked and self.server.supports("text_document.code_action.disabled_support"):
            for refusal in offers.refusals:
                reason = lsp.CodeActionDisabled(printable(refusal.reason))
                yield lsp.CodeAction(printable(refusal.action), kind, disabled=reason)

    def _action(self, fix: Fix, kind: lsp.CodeActionKind) -> lsp.CodeAction:
        texts = self.outcome.texts
        note = f"The host program must change: {fix.host}"
        return lsp.CodeAction(
            title=printable(fix.title),
            kind=kind,
            diagnostics=[to_diagnostic(fix.finding, texts, self.server)] if fix.finding else None,
            edit=workspace_edit(self.server, fix.edits, texts, self.outcome.stamps),
            command=lsp.Command("Show what the host must do", SHOW_MESSAGE, arguments=[note])
            if fix.host
            else None,
        )
