//! Finds the end of a JSON string and its unescaped length. Nearly all of a history's bytes pass through here.

use crate::domain::Text;

const BLOCK_BYTES: usize = 64;

/// For a string whose text begins at `start`: its closing quote and its unescaped length, or where it is broken.
#[inline(always)]
pub(super) fn measure(bytes: &[u8], start: usize) -> Result<(usize, usize), usize> {
    let at = next_special(bytes, start);
    if bytes.get(at) == Some(&b'"') { Ok((at, at - start)) } else { measure_escaped(bytes, start, at) }
}

fn measure_escaped(bytes: &[u8], start: usize, mut at: usize) -> Result<(usize, usize), usize> {
    let (mut saved_bytes, mut slow_until) = (0, 0);
    loop {
        // A block that starts after `\\` would take its second backslash for the start of an escape.
        if at >= slow_until && bytes[at - 1] != b'\\' {
            while let Some(escapes) = bytes[at - 1..].first_chunk().and_then(common_escapes) {
                saved_bytes += usize::from(escapes);
                at += BLOCK_BYTES - usize::from(bytes[at + BLOCK_BYTES - 1] == b'\\');
            }
            slow_until = at + BLOCK_BYTES;
        }
        at = next_special(bytes, at);
        if bytes.get(at) == Some(&b'"') {
            return Ok((at, at - start - saved_bytes));
        }
        let (character, length) = Text::unescape(&bytes[at..]).ok_or(at)?;
        at += length;
        saved_bytes += length - character.len_utf8();
    }
}

/// How many escapes end in a block, which comes with the byte before it. None if it has the closing quote, a
/// control character or a rarer escape.
///
/// Code has an escape on each line, and stopping at each is slow. This has no branches, so it is vectorised.
#[inline]
fn common_escapes(block: &[u8; BLOCK_BYTES + 1]) -> Option<u8> {
    let (mut escapes, mut rare, mut at) = (0_u8, 0_u8, 0);
    while at < BLOCK_BYTES {
        let (escaped, byte) = (block[at] == b'\\', block[at + 1]);
        let common = (byte == b'n') | (byte == b't') | (byte == b'r') | (byte == b'"');
        rare |= ((byte < 0x20) | (escaped & !common) | (!escaped & (byte == b'"'))) as u8;
        escapes += escaped as u8;
        at += 1;
    }
    (rare == 0).then_some(escapes)
}

/// Where the next quote, backslash or control character is, or else the end.
///
/// It tests eight bytes at a time. Keys are short and code is thick with escapes, so most runs end too soon to
/// repay a call to `memchr`.
#[inline(always)]
fn next_special(bytes: &[u8], mut at: usize) -> usize {
    const EACH: u64 = 0x0101_0101_0101_0101;
    while let Some(chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        // Flipping bit 1 turns a quote into 0x20 and leaves control characters below it: one test finds both.
        let quote_or_control = (word ^ (EACH * 0x02)).wrapping_sub(EACH * 0x21);
        let backslash = (word ^ (EACH * 0x5C)).wrapping_sub(EACH);
        let found = (quote_or_control | backslash) & !word & (EACH * 0x80);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}
