//! The check digits of cards, bank accounts and national ids. Values come in upper case, without separators.

/// A value as the checks take it.
pub(super) fn compact(written: &str) -> String {
    written.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_uppercase()).collect()
}

pub(super) fn luhn(digits: &str) -> bool {
    let doubled = |(place, digit): (usize, u32)| if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit };
    digits.chars().rev().filter_map(|c| c.to_digit(10)).enumerate().map(doubled).sum::<u32>() % 10 == 0
}

pub(super) fn iban(value: &str) -> bool {
    let Some((head, account)) = value.split_at_checked(4) else { return false };
    let values = account.chars().chain(head.chars()).filter_map(|c| c.to_digit(36));
    values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
}

/// A Spanish DNI, or a NIE, whose first letter stands for a digit.
pub(super) fn dni(value: &str) -> bool {
    let Some((number, letter)) = value.split_at_checked(8) else { return false };
    let number = match number.as_bytes()[0] {
        prefix @ b'X'..=b'Z' => number[1..].parse::<usize>().map(|n| usize::from(prefix - b'X') * 10_000_000 + n),
        _ => number.parse(),
    };
    number.is_ok_and(|number| letter.as_bytes() == [b"TRWAGMYFPDXBNJZSQVHLCKE"[number % 23]])
}

/// A Spanish social security number: province, serial and check, of 2, 8 and 2 digits.
pub(super) fn nuss(digits: &str) -> bool {
    let Ok(whole) = digits.parse::<u64>() else { return false };
    let (province, serial, check) = (whole / 10_000_000_000, whole / 100 % 100_000_000, whole % 100);
    let base = if serial < 10_000_000 { province * 10_000_000 + serial } else { whole / 100 };
    digits.len() == 12 && (1..=53).contains(&province) && base % 97 == check
}

/// A US social security number has no check digit, only ranges that are never issued.
pub(super) fn ssn(digits: &str) -> bool {
    let Ok(whole) = digits.parse::<u32>() else { return false };
    !matches!(whole / 1_000_000, 0 | 666) && whole / 10_000 % 100 != 0 && whole % 10_000 != 0
}

pub(super) fn curp(value: &str) -> bool {
    last_digit(value) == Some((10 - weighted(value) % 10) % 10)
}

/// A Mexican tax id of a person.
pub(super) fn rfc(value: &str) -> bool {
    value.chars().last().and_then(|c| c.to_digit(11)) == Some((11 - weighted(value) % 11) % 11)
}

/// The sum of all characters but the last, with weights that fall to 2.
fn weighted(value: &str) -> u32 {
    // Both Mexican alphabets have one more sign between N and O: Ñ in a CURP, & in an RFC.
    let worth = |place: u32| place + u32::from(place > 23);
    value.chars().rev().skip(1).zip(2..).map(|(c, weight)| worth(c.to_digit(36).unwrap_or_default()) * weight).sum()
}

/// A Chilean RUT.
pub(super) fn rut(value: &str) -> bool {
    let check = if value.ends_with('K') { Some(10) } else { last_digit(value) };
    check == Some((11 - sum_from_right(value, (2..=7).cycle()) % 11) % 11)
}

/// An Argentine CUIT or CUIL of a person.
pub(super) fn cuit(digits: &str) -> bool {
    digits.starts_with('2') && rut(digits)
}

/// A Brazilian CPF, which has two check digits.
pub(super) fn cpf(digits: &str) -> bool {
    let holds = |digits: &str| last_digit(digits) == Some(sum_from_right(digits, 2..) * 10 % 11 % 10);
    holds(digits) && digits.get(..10).is_some_and(holds)
}

/// A Uruguayan cédula.
pub(super) fn uruguayan(digits: &str) -> bool {
    last_digit(digits) == Some((10 - sum_from_right(digits, [4, 3, 6, 7, 8, 9, 2]) % 10) % 10)
}

fn last_digit(value: &str) -> Option<u32> {
    value.chars().last()?.to_digit(10)
}

/// The weighted sum of all digits but the last.
fn sum_from_right(value: &str, weights: impl IntoIterator<Item = u32>) -> u32 {
    value.chars().rev().skip(1).zip(weights).map(|(c, weight)| c.to_digit(10).unwrap_or_default() * weight).sum()
}
