//! Learning by rule from a call that has been answered.

use std::sync::Arc;

use super::audience::ScopeSet;
use super::error::{MemoryError, Result};
use super::index::Index;
use super::rules::{Forget, Gist, Verdict, from_tools, judge};
use super::service::Memories;
use super::statement::Statement;
use crate::config::Rules;
use crate::domain::{Answer, History, MemoryKind, Message, ScopeKind, Time};
use crate::privacy::detect;
use crate::store::StoreError;

/// However much one call says, it changes no more than this.
const MAX_STEPS: usize = 32;

/// One answered call.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    pub history: &'a History,
    pub reply: &'a Answer,
    /// The name or id of its session.
    pub session: Option<&'a str>,
    /// When the call came in.
    pub began: Time,
}

enum Step {
    Remember(Statement),
    Forget(Box<Gist>),
    ForgetEverything,
}

impl Memories {
    /// Remembers and forgets what the call's new messages say. With nothing to do, it does no I/O.
    pub async fn learn(&self, audience: &ScopeSet, rules: &Rules, lesson: Lesson<'_>) -> Result<()> {
        if audience.user.is_none() || !rules.memory.enabled {
            return Ok(());
        }
        let mut steps = spoken_steps(&lesson, rules);
        let shared = audience.scopes.iter().find(|scope| scope.kind == rules.memory.procedural_scope);
        let mut procedures = Vec::new();
        for candidate in from_tools(lesson.history, lesson.reply, &rules.memory) {
            let Ok(statement) = Statement::from_rule(candidate, None, rules) else { continue };
            // Personal values stay with their user, whose erasure would not reach a shared scope.
            let shares = statement.kind == MemoryKind::Procedural && detect(&statement.text, &rules.privacy).is_empty();
            match shared.filter(|scope| shares && scope.kind != ScopeKind::User) {
                Some(scope) => procedures.push((scope, statement)),
                None => steps.push(Step::Remember(statement.in_session(lesson.session))),
            }
        }
        if !steps.is_empty() {
            unless_erased(self.take_steps(audience, rules, &steps, lesson.began).await)?;
        }
        for (scope, procedure) in procedures {
            self.update(audience.tenant, scope, rules, lesson.began, |draft| Ok(draft.consolidate(&procedure, None)))
                .await?;
        }
        Ok(())
    }

    /// Statements go to the narrowest scope. Forgetting reaches all of the user's.
    async fn take_steps(&self, audience: &ScopeSet, rules: &Rules, steps: &[Step], began: Time) -> Result<()> {
        let forgets = steps.iter().any(|step| !matches!(step, Step::Remember(_)));
        let scopes = if forgets { self.all_of_user(audience).await? } else { vec![audience.narrowest().clone()] };
        let wider = self.wider(audience).await?;
        for scope in &scopes {
            let is_home = scope.owner.id == audience.narrowest().owner.id;
            self.update(audience.tenant, scope, rules, began, |draft| {
                for step in steps {
                    match step {
                        Step::Remember(statement) if is_home => drop(draft.consolidate(statement, wider.as_deref())),
                        Step::Remember(_) => {}
                        Step::Forget(gist) => draft.forget(gist),
                        Step::ForgetEverything => draft.forget_everything(),
                    }
                }
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    /// The user's own index, if the audience writes to the user within a project.
    pub(super) async fn wider(&self, audience: &ScopeSet) -> Result<Option<Arc<Index>>> {
        let [_, user] = audience.personal() else { return Ok(None) };
        Ok(self.current(&self.store.for_tenant(audience.tenant), std::slice::from_ref(user)).await?.pop())
    }
}

/// Work that an erasure overtook is meant to be lost.
pub(super) fn unless_erased<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(MemoryError::Store(StoreError::Erased)) => Ok(T::default()),
        other => other,
    }
}

fn spoken_steps(lesson: &Lesson<'_>, rules: &Rules) -> Vec<Step> {
    let (messages, mut steps) = (&lesson.history.messages, Vec::new());
    for (number, message) in messages.iter().enumerate().skip(lesson.history.new_from()) {
        for (_, text) in message.user_texts() {
            for judgement in judge(&text, &rules.memory) {
                match judgement.verdict {
                    Verdict::Keep(candidate) if steps.len() < MAX_STEPS => {
                        let statement = Statement::from_rule(candidate, Some(judgement.words), rules);
                        steps.extend(statement.map(|statement| Step::Remember(statement.in_session(lesson.session))));
                    }
                    Verdict::Forget(Forget::About(gist)) if steps.len() < 2 * MAX_STEPS => {
                        steps.push(Step::Forget(gist))
                    }
                    Verdict::Forget(Forget::Everything) => steps = vec![Step::ForgetEverything],
                    Verdict::Forget(Forget::Previous) => match steps.pop() {
                        Some(Step::Remember(_)) => {}
                        Some(forgetting) => steps.push(forgetting),
                        None => steps
                            .extend(last_said(&messages[..number], rules).into_iter().map(Box::new).map(Step::Forget)),
                    },
                    _ => {}
                }
            }
        }
    }
    steps
}

/// What the user's last message among `earlier` stated.
fn last_said(earlier: &[Message], rules: &Rules) -> Vec<Gist> {
    let texts =
        earlier.iter().rev().map(|message| message.user_texts().collect::<Vec<_>>()).find(|texts| !texts.is_empty());
    let judgements = texts.iter().flatten().flat_map(|(_, text)| judge(text, &rules.memory));
    let kept = judgements.filter(|judgement| matches!(judgement.verdict, Verdict::Keep(_)));
    kept.map(|judgement| Gist::of(judgement.words)).take(MAX_STEPS).collect()
}
