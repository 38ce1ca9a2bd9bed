//! What the embedder reads and writes: the texts that lack a vector, and their vectors.

use super::embedding::{Embedding, EmbeddingSpace};
use super::error::{Result, ignore_erased};
use super::scope::ScopeSet;
use super::service::Memories;
use super::snapshot::MemorySnapshot;
use super::unembedded::UnembeddedScope;
use crate::config::Rules;
use crate::domain::RecordId;
use crate::privacy::Redacted;

impl Memories {
    /// Lists for the embedder those of a call's scopes that have memories outside `space`.
    pub(crate) fn note_unembedded(&self, scopes: &ScopeSet, snapshot: &MemorySnapshot, space: EmbeddingSpace) {
        for (scope, index) in scopes.all.iter().zip(&snapshot.indexes) {
            self.unembedded.check(scopes.tenant, scope, index, space, snapshot.now);
        }
    }

    /// Up to `limit` texts of the scope that lack a vector, with labels.
    pub(crate) async fn unembedded_texts(
        &self,
        of: &UnembeddedScope,
        limit: usize,
    ) -> Result<Vec<(RecordId, Redacted)>> {
        let indexes = self.fresh_indexes(of.tenant, std::slice::from_ref(&of.scope)).await?;
        let entries = indexes.iter().flat_map(|index| index.in_force(self.clock.now()));
        let lacking = entries.filter(|entry| !of.space.holds(entry.memory.embedding.as_ref()));
        Ok(lacking.take(limit).map(|entry| (entry.id, entry.memory.text.clone())).collect())
    }

    /// Stores each vector with its memory, if that is still there. The scope is listed again if more is lacking.
    pub async fn store_embeddings(
        &self,
        of: &UnembeddedScope,
        rules: &Rules,
        embeddings: &[(RecordId, Embedding)],
    ) -> Result<()> {
        let stored = self.update(of.tenant, &of.scope, rules, self.clock.now(), |tx| {
            for (id, embedding) in embeddings {
                tx.amend(*id, |memory| memory.embedding = Some(embedding.clone()));
            }
            Ok(())
        });
        ignore_erased(stored.await)?;
        if let Some((_, newest)) = embeddings.first() {
            let indexes = self.fresh_indexes(of.tenant, std::slice::from_ref(&of.scope)).await?;
            for index in indexes {
                self.unembedded.check(of.tenant, &of.scope, &index, EmbeddingSpace::of(newest), self.clock.now());
            }
        }
        Ok(())
    }
}
