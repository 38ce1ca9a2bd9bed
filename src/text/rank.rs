//! BM25 over short documents, by one scan: at these sizes that beats keeping an inverted index.

use super::stem::Term;
use super::terms::terms;

const K1: f32 = 1.2;
const B: f32 = 0.5;
const MAX_TERMS: usize = 256;

/// Weighted search terms.
#[derive(Debug, Default, Clone)]
pub(crate) struct Query {
    /// Sorted by term.
    weights: Vec<(Term, f32)>,
}

impl Query {
    pub(crate) fn new(text: &str) -> Self {
        let mut query = Self::default();
        query.add(&terms(text), 1.0);
        query
    }

    /// Adds terms. One that is already there keeps the greater weight.
    pub(crate) fn add(&mut self, terms: &[Term], weight: f32) {
        for &term in terms {
            match self.position(term) {
                Ok(at) => self.weights[at].1 = self.weights[at].1.max(weight),
                Err(at) if self.weights.len() < MAX_TERMS => self.weights.insert(at, (term, weight)),
                Err(_) => {}
            }
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.weights.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    fn position(&self, term: Term) -> Result<usize, usize> {
        self.weights.binary_search_by_key(&term, |entry| entry.0)
    }
}

/// The score of each document, in order. One that shares no term with the query scores zero.
pub(crate) fn bm25<'a>(query: &Query, documents: impl Iterator<Item = &'a [Term]>) -> Vec<f32> {
    let mut filter = [false; 4096];
    for &(term, _) in &query.weights {
        filter[term as usize % filter.len()] = true;
    }
    let mut lengths = Vec::new();
    // (document, query term, occurrences)
    let mut hits: Vec<(usize, usize, f32)> = Vec::new();
    let mut documents_with = vec![0.0_f32; query.len()];
    for (document, terms) in documents.enumerate() {
        lengths.push(terms.len() as f32);
        let first = hits.len();
        for &term in terms.iter().filter(|&&term| filter[term as usize % filter.len()]) {
            let Ok(which) = query.position(term) else { continue };
            if let Some(hit) = hits[first..].iter_mut().find(|hit| hit.1 == which) {
                hit.2 += 1.0;
            } else {
                hits.push((document, which, 1.0));
                documents_with[which] += 1.0;
            }
        }
    }
    let count = lengths.len() as f32;
    let mean_length = (lengths.iter().sum::<f32>() / count).max(1.0);
    let rarity: Vec<f32> = documents_with.iter().map(|n| (1.0 + (count - n + 0.5) / (n + 0.5)).ln()).collect();
    let mut scores = vec![0.0; lengths.len()];
    for (document, which, occurrences) in hits {
        let damping = K1 * (1.0 - B + B * lengths[document] / mean_length);
        scores[document] += query.weights[which].1 * rarity[which] * occurrences * (K1 + 1.0) / (occurrences + damping);
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_term_outweighs_a_common_one() {
        let documents = ["red lamp", "red chair", "red table", "blue sofa", "green rug"].map(terms);
        let scores = bm25(&Query::new("a red sofa"), documents.iter().map(Vec::as_slice));
        assert!(scores[3] > scores[0] && scores[0] > 0.0 && scores[4] == 0.0, "{scores:?}");
    }
}
