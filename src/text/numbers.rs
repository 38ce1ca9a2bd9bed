//! The numbers that a text gives, in figures or in English or Spanish words.

use std::sync::LazyLock;

use regex::Regex;

use super::words::{plain_lowercase, words};

/// "Half" counts as the 2 that it divides by.
const NAMES: &str = "0:zero,cero 1:one,another,single,uno,una,un,otro,otra \
    2:two,twice,double,pair,couple,both,half,dos,doble,par,ambos,ambas,mitad,media,medio 3:three,triple,tres \
    4:four,cuatro 5:five,cinco 6:six,seis 7:seven,siete 8:eight,ocho 9:nine,nueve 10:ten,diez,decena 11:eleven,once \
    12:twelve,dozen,doce,docena,docenas 15:fifteen,quince 20:twenty,veinte 25:veinticinco 30:thirty,treinta \
    40:forty,cuarenta 50:fifty,cincuenta 60:sixty,sesenta 70:seventy,setenta 80:eighty,ochenta 90:ninety,noventa \
    100:hundred,cien,ciento 200:doscientos,doscientas 500:quinientos,quinientas 1000:thousand,k,mil";

static FIGURES: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+([.,][0-9]+)*").expect("the pattern is valid"));

/// Every number that `text` can be read as giving. "1,250" is a thousand and more in one country and one and a
/// quarter in the next, so both are there, and so are its two halves.
pub(crate) fn numbers(text: &str) -> Vec<f64> {
    let mut found = Vec::new();
    for (figures, after) in FIGURES.find_iter(text).map(|figures| (figures.as_str(), &text[figures.end()..])) {
        let (whole, last) = figures.rsplit_once(['.', ',']).unwrap_or((figures, "0"));
        let readings = [figures.replace(['.', ','], ""), format!("{}.{last}", whole.replace(['.', ','], ""))];
        let readings = readings.iter().map(String::as_str).chain(figures.split(['.', ',']));
        let is_thousands = after.strip_prefix(['k', 'K']).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
        let unit = if is_thousands { 1000.0 } else { 1.0 };
        found.extend(readings.filter_map(|reading| reading.parse::<f64>().ok()).map(|number| number * unit));
    }
    let plain = plain_lowercase(text);
    found.extend(words(&plain).filter_map(|at| BY_NAME.get(&plain[at])));
    found.sort_by(f64::total_cmp);
    found.dedup();
    found
}

static BY_NAME: LazyLock<foldhash::HashMap<&str, f64>> = LazyLock::new(|| {
    let rows = NAMES.split(' ').filter_map(|row| row.split_once(':'));
    rows.flat_map(|(number, names)| names.split(',').filter_map(|name| Some((name, number.parse().ok()?)))).collect()
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_and_words_are_read_in_each_way_that_they_can_be() {
        assert_eq!(numbers("Media docena, o 07"), [2.0, 7.0, 12.0]);
        assert_eq!(numbers("3k of 5kg"), [5.0, 3000.0]);
        assert_eq!(numbers("about 1,250"), [1.0, 1.25, 250.0, 1250.0]);
    }
}
