//! The strings of a request, which stay escaped until they are read.

use std::borrow::Cow;
use std::ops::Range;

use bytestring::ByteString;

const BLOCK_BYTES: usize = 32;
/// What a backslash that starts no valid escape reads as.
const LONE_BACKSLASH: (char, usize) = ('\\', 1);

/// A string of the request. It shares the body's bytes and is unescaped only when read, since most never are.
#[derive(Clone, Default)]
pub struct Text {
    source: ByteString,
    escaped: bool,
}

impl Text {
    pub fn plain(text: impl Into<ByteString>) -> Self {
        Self { source: text.into(), escaped: false }
    }

    /// A text from what stands between the quotes of a JSON string.
    pub fn escaped(source: ByteString) -> Self {
        Self { source, escaped: true }
    }

    /// Its length as it stands in the request, which is about that of the text.
    pub fn raw_len(&self) -> usize {
        self.source.len()
    }

    /// Whether a line ends near its start. It looks at the text as it stands, so an escaped backslash can mislead it.
    pub fn has_lines(&self) -> bool {
        let start = &self.source.as_bytes()[..self.source.len().min(512)];
        start.contains(&b'\n') || memchr::memchr_iter(b'\\', start).any(|at| start.get(at + 1) == Some(&b'n'))
    }

    pub fn decode(&self) -> Cow<'_, str> {
        self.start(usize::MAX)
    }

    /// The first `max_bytes` or so of the decoded text, without the cost of the rest.
    pub fn start(&self, max_bytes: usize) -> Cow<'_, str> {
        if self.escaped {
            Cow::Owned(decode(&self.source, max_bytes))
        } else {
            Cow::Borrowed(&self.source[..self.source.floor_char_boundary(max_bytes)])
        }
    }

    /// The text of what stands between the quotes of a JSON string.
    pub fn decode_escaped(source: &str) -> String {
        decode(source, usize::MAX)
    }

    /// The character of the JSON escape at the start of `bytes`, and the escape's length. None if it is not valid.
    ///
    /// Half a surrogate pair, which clients produce by clipping, becomes U+FFFD.
    #[inline]
    pub fn unescape(bytes: &[u8]) -> Option<(char, usize)> {
        match bytes.strip_prefix(b"\\")?.first()? {
            b'n' => Some(('\n', 2)),
            b't' => Some(('\t', 2)),
            b'r' => Some(('\r', 2)),
            b'b' => Some(('\u{8}', 2)),
            b'f' => Some(('\u{c}', 2)),
            &byte @ (b'"' | b'\\' | b'/') => Some((char::from(byte), 2)),
            _ => unescape_unicode(bytes),
        }
    }

    pub(super) fn passages(&self) -> Passages<'_> {
        Passages { text: self, at: 0, decoded: 0 }
    }
}

/// Reads ranges of a text without decoding what lies between them. A brief quotes a few lines from deep inside
/// many long outputs.
pub struct Passages<'a> {
    text: &'a Text,
    /// The same place in the source and in the decoded text.
    at: usize,
    decoded: usize,
}

impl<'a> Passages<'a> {
    /// A range of the decoded text, unless it lies outside or splits a character. Rising ranges cost one pass in all.
    pub fn get(&mut self, range: Range<usize>) -> Option<Cow<'a, str>> {
        let source: &'a str = &self.text.source;
        if !self.text.escaped {
            return source.get(range).map(Cow::Borrowed);
        }
        let passage = source.get(self.seek(range.start)?..self.seek(range.end)?)?;
        Some(if passage.len() == range.len() {
            Cow::Borrowed(passage)
        } else {
            Cow::Owned(decode(passage, usize::MAX))
        })
    }

    /// The place in the source of byte `to` of the decoded text.
    fn seek(&mut self, to: usize) -> Option<usize> {
        if to < self.decoded {
            (self.at, self.decoded) = (0, 0);
        }
        let source = &*self.text.source;
        while self.decoded < to {
            let (rest, left) = (source.as_bytes().get(self.at..)?, to - self.decoded);
            let (read, decoded) = match rest.first_chunk().filter(|_| left >= BLOCK_BYTES).and_then(over_common_escapes)
            {
                Some(lengths) => lengths,
                None if *rest.first()? == b'\\' => {
                    let (c, length) = Text::unescape(rest).unwrap_or(LONE_BACKSLASH);
                    (length, c.len_utf8())
                }
                None => {
                    let plain = rest.iter().take(left.min(BLOCK_BYTES)).take_while(|&&byte| byte != b'\\').count();
                    (plain, plain)
                }
            };
            (self.at, self.decoded) = (self.at + read, self.decoded + decoded);
        }
        (self.decoded == to).then_some(self.at)
    }
}

/// The length of a block in the source and once decoded, unless it has a rare escape. With no branches, the loop
/// is vectorised.
fn over_common_escapes(block: &[u8; BLOCK_BYTES + 1]) -> Option<(usize, usize)> {
    let (mut escapes, mut rare) = (0_u8, 0_u8);
    for at in 0..BLOCK_BYTES {
        let (escaped, next) = (block[at] == b'\\', block[at + 1]);
        rare |= u8::from(escaped & !((next == b'n') | (next == b't') | (next == b'r') | (next == b'"')));
        escapes += u8::from(escaped);
    }
    let read = BLOCK_BYTES + usize::from(block[BLOCK_BYTES - 1] == b'\\');
    (rare == 0).then_some((read, read - usize::from(escapes)))
}

fn decode(mut rest: &str, max_bytes: usize) -> String {
    let mut decoded = String::with_capacity(rest.len().min(max_bytes));
    while !rest.is_empty() && decoded.len() < max_bytes {
        let window = &rest[..rest.ceil_char_boundary(max_bytes - decoded.len())];
        let plain = memchr::memchr(b'\\', window.as_bytes()).unwrap_or(window.len());
        decoded.push_str(&rest[..plain]);
        rest = &rest[plain..];
        if plain < window.len() {
            let (c, length) = Text::unescape(rest.as_bytes()).unwrap_or(LONE_BACKSLASH);
            decoded.push(c);
            rest = &rest[length..];
        }
    }
    decoded
}

/// Shows no content, so that a stray `{:?}` cannot put a message in the log.
impl std::fmt::Debug for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Text({} bytes)", self.source.len())
    }
}

/// The character of the `\u` escape, or pair of them, at the start of `bytes`, and its length there.
fn unescape_unicode(bytes: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    let first = unit(0)?;
    if let 0xD800..0xDC00 = first
        && let Some(second @ 0xDC00..0xE000) = unit(6)
    {
        return Some((char::from_u32(0x1_0000 + ((first - 0xD800) << 10) + (second - 0xDC00))?, 12));
    }
    Some((char::from_u32(first).unwrap_or(char::REPLACEMENT_CHARACTER), 6))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_decode_and_broken_ones_do_no_harm() {
        let decode = |source: &str| Text::escaped(source.into()).decode().into_owned();
        assert_eq!(decode(r#"a\n\"\u00e9\ud83d\ude42\\n"#), "a\n\"é🙂\\n");
        assert_eq!(decode(r"\ud83d! \é \u12"), "\u{fffd}! \\é \\u12");
    }

    #[test]
    fn a_passage_is_that_range_of_the_decoded_text() {
        let pieces = [r"\n", r#"\""#, r"\\", r"\\n", r"\/", r"\u00e9", r"\ud83d\ude42", r"\ud83d", "é", "🙂", " "];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let kinds = random.usize(1..=pieces.len());
            let source: String =
                (0..40).map(|_| "x".repeat(random.usize(..12)) + pieces[random.usize(..kinds)]).collect();
            let text = Text::escaped(source.as_str().into());
            let (whole, mut passages) = (text.decode(), text.passages());
            for _ in 0..20 {
                let start = random.usize(..whole.len() + 3);
                let range = start..(start + random.usize(..100)).saturating_sub(2);
                assert_eq!(passages.get(range.clone()).as_deref(), whole.get(range.clone()), "{range:?} of {source}");
            }
        }
    }
}
