//! Latin American addresses that are made of numbers: a place in a grid of streets, or a block and a lot.

use super::words::is_house_number;
use crate::privacy::detect::word::Word;

const GRID_KINDS: &str =
    "calle cl cll carrera cra cr kr kra avenida av ak ac diagonal dg diag transversal tv trans circular";
/// What may follow a street's number: `45 Bis A Sur`.
const SUFFIXES: &str = "bis sur este norte oeste a b c d e f g h";

/// The last word of `Carrera 7 # 45-10`, or of `Mz. B Lt. 12`.
pub(super) fn after_kind(kind: Word<'_>) -> Option<Word<'_>> {
    if kind.is("mz mza manzana") {
        let lot = step(step(kind).filter(|block| block.len() <= 3)?).filter(|lot| lot.is("lt lte lote casa solar"))?;
        return step(lot).filter(|&number| is_house_number(number));
    }
    let street = step(Some(kind).filter(|kind| kind.is(GRID_KINDS))?).filter(|&word| is_house_number(word))?;
    let (street, next) = (with_suffixes(street), step(with_suffixes(street))?);
    let is_marked = next.is("n no nro num numero");
    let crossing = if is_marked { step(next)? } else { next };
    let crossing = with_suffixes(Some(crossing).filter(|&word| is_house_number(word))?);
    let door = step(crossing).filter(|&word| is_house_number(word))?;
    (is_marked || street.gap_to(next).contains('#') || crossing.gap_to(door).contains(['-', '–']) && kind.len() > 2)
        .then(|| step(door).filter(|word| word.is("sur")).unwrap_or(door))
}

/// The last word of `5a Avenida 10-25`, as Central America writes it.
pub(super) fn after_ordinal(ordinal: Word<'_>) -> Option<Word<'_>> {
    let digits = ordinal.as_str().trim_end_matches(char::is_alphabetic);
    let kind = step(ordinal).filter(|kind| (1..=2).contains(&digits.len()) && kind.is("avenida av calle"))?;
    let crossing = step(with_suffixes(kind)).filter(|&word| is_house_number(word))?;
    step(crossing).filter(|&door| is_house_number(door) && crossing.gap_to(door) == "-")
}

fn with_suffixes(number: Word<'_>) -> Word<'_> {
    std::iter::successors(Some(number), |&word| step(word).filter(|next| next.is(SUFFIXES)))
        .take(4)
        .last()
        .unwrap_or(number)
}

/// The next word, if only an address's punctuation comes before it.
fn step(word: Word<'_>) -> Option<Word<'_>> {
    word.next().filter(|&next| word.gap_to(next).len() <= 5 && word.gap_to(next).chars().all(|c| " .,#°-–".contains(c)))
}
