//! Learning by rule from a call that has been answered.

use std::cell::LazyCell;

use super::error::{Result, ignore_erased};
use super::rules::{Footing, Forget, Proposition, Verdict, from_tools, judge, judge_reply};
use super::scope::ScopeSet;
use super::service::Memories;
use super::statement::Statement;
use crate::config::Rules;
use crate::domain::{Answer, History, MemoryKind, Message, ScopeKind, Time};
use crate::privacy::{DataKind, Redactor, has_dropped_value};

/// However much one call says, it changes no more than this.
const MAX_CHANGES: usize = 32;

/// An answered call, to learn from.
#[derive(Clone, Copy)]
pub struct LearningInput<'a> {
    pub history: &'a History,
    pub reply: &'a Answer,
    /// The name or id of its session.
    pub session: Option<&'a str>,
    /// When the call came in.
    pub began: Time,
    /// Makes the conversation's redactor, which knows the secrets that were typed in it.
    pub redactor: &'a (dyn Fn() -> Redactor<'a> + Sync),
}

enum MemoryChange {
    Remember(Statement),
    /// A personal value that the conversation showed to be one.
    Hide(DataKind, String),
    Forget(Box<Proposition>),
    ForgetEverything,
}

impl Memories {
    /// Remembers and forgets what the call's new messages say. With nothing to do, it does no I/O.
    pub async fn learn(&self, scopes: &ScopeSet, rules: &Rules, input: LearningInput<'_>) -> Result<()> {
        if scopes.user.is_none() || !rules.memory.enabled {
            return Ok(());
        }
        let mut changes = changes_from_user(&input, rules);
        let shared = scopes.all.iter().find(|scope| scope.kind == rules.memory.procedural_scope);
        let mut procedures = Vec::new();
        for candidate in from_tools(input.history, input.reply, &rules.memory) {
            let (redacted, spans) = (input.redactor)().redact_with_spans(&candidate.text);
            if has_dropped_value(redacted.as_str()) {
                continue;
            }
            changes.extend(
                spans.iter().map(|span| MemoryChange::Hide(span.kind, candidate.text[span.range.clone()].into())),
            );
            let Ok(statement) = Statement::from_rule(candidate, None, rules) else { continue };
            // Personal values stay with their user, whose erasure would not reach a shared scope.
            let shares = statement.kind == MemoryKind::Procedural && spans.is_empty();
            match shared.filter(|scope| shares && scope.kind != ScopeKind::User) {
                Some(scope) => procedures.push((scope, statement)),
                None => changes.push(MemoryChange::Remember(statement.in_session(input.session))),
            }
        }
        if !changes.is_empty() {
            ignore_erased(self.commit(scopes, rules, &changes, input.began).await)?;
        }
        for (scope, procedure) in procedures {
            self.update(scopes.tenant, scope, rules, input.began, |tx| Ok(tx.consolidate(&procedure, None))).await?;
        }
        Ok(())
    }

    /// Commits the changes. Each statement goes to its own scope. Forgetting reaches all of the user's.
    async fn commit(&self, scopes: &ScopeSet, rules: &Rules, changes: &[MemoryChange], began: Time) -> Result<()> {
        let forgets =
            changes.iter().any(|change| matches!(change, MemoryChange::Forget(_) | MemoryChange::ForgetEverything));
        let targets = if forgets { self.user_scopes(scopes).await? } else { scopes.personal().to_vec() };
        let user_index = self.user_index(scopes).await?;
        for scope in &targets {
            let user_index = user_index.as_deref().filter(|_| Some(scope.owner.id) != scopes.user);
            self.update(scopes.tenant, scope, rules, began, |tx| {
                for change in changes {
                    match change {
                        MemoryChange::Remember(statement) if scopes.home_of(statement) == Some(scope.owner.id) => {
                            tx.consolidate(statement, user_index);
                        }
                        MemoryChange::Remember(_) => {}
                        MemoryChange::Hide(kind, value) => tx.personal_values.push((*kind, value.clone())),
                        MemoryChange::Forget(proposition) => tx.forget(proposition),
                        MemoryChange::ForgetEverything => tx.forget_everything(),
                    }
                }
                Ok(())
            })
            .await?;
        }
        Ok(())
    }
}

fn changes_from_user(input: &LearningInput<'_>, rules: &Rules) -> Vec<MemoryChange> {
    let (messages, mut changes) = (&input.history.messages, Vec::new());
    for (number, message) in messages.iter().enumerate().skip(input.history.new_from()) {
        let footing = LazyCell::new(|| Footing::of(input.history, number));
        for (_, text) in message.user_texts() {
            for judgement in judge_reply(&text, &input.history.reply_before(number), &rules.memory) {
                match judgement.verdict {
                    Verdict::Keep(candidate) if changes.len() < MAX_CHANGES && *footing != Footing::RolePlay => {
                        let statement = Statement::from_rule(candidate, Some(judgement.words), rules);
                        let statement = statement.map(|statement| Statement {
                            is_doubtful: judgement.is_introduced || *footing == Footing::Doubtful,
                            ..statement.in_session(input.session)
                        });
                        changes.extend(statement.map(MemoryChange::Remember));
                    }
                    Verdict::Forget(Forget::About(proposition)) if changes.len() < 2 * MAX_CHANGES => {
                        changes.push(MemoryChange::Forget(proposition))
                    }
                    Verdict::Forget(Forget::Everything) => changes = vec![MemoryChange::ForgetEverything],
                    Verdict::Forget(Forget::Previous) => match changes.pop() {
                        Some(MemoryChange::Remember(_)) => {}
                        Some(forgetting) => changes.push(forgetting),
                        None => changes.extend(forget_last_message(&messages[..number], rules)),
                    },
                    _ => {}
                }
            }
        }
    }
    changes
}

/// The changes that forget what the user's last message among `earlier` stated.
fn forget_last_message(earlier: &[Message], rules: &Rules) -> Vec<MemoryChange> {
    let texts =
        earlier.iter().rev().map(|message| message.user_texts().collect::<Vec<_>>()).find(|texts| !texts.is_empty());
    let judgements = texts.iter().flatten().flat_map(|(_, text)| judge(text, &rules.memory));
    let kept = judgements.filter(|judgement| matches!(judgement.verdict, Verdict::Keep(_)));
    kept.map(|judgement| MemoryChange::Forget(Box::new(Proposition::of(judgement.words)))).take(MAX_CHANGES).collect()
}
