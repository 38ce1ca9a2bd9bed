//! Bytes as text, for every file that Tersa reads: UTF-8, or UTF-16 with a byte order mark.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::ConfigError;
use super::document::place_of_line;

#[derive(Debug, thiserror::Error)]
#[error("binary or not UTF-8 text; save the file as UTF-8")]
pub(crate) struct NotText;

/// Reads the policy, or a file that it names. `what` is its name in a message.
pub(super) fn read_text(path: &Path, what: &str, max_mib: u64) -> Result<String, ConfigError> {
    let error = |problem| ConfigError { place: path.display().to_string(), problem };
    let (limit, mut bytes) = (max_mib << 20, Vec::new());
    let length = File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| error(format!("cannot read the {what}: {cause}")))?;
    if length as u64 > limit {
        return Err(error(format!("a {what} is at most {max_mib} MiB; is this the right file?")));
    }
    let text = decode_text(&bytes)
        .map_err(|line| ConfigError { place: place_of_line(Some(path), line), problem: NotText.to_string() })?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Decodes a whole file. The error is the number of the first line that is not text.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<String, usize> {
    let (mut lines, mut text, mut number) = (TextLines::new(bytes), String::new(), 0_usize);
    // Reading from a slice cannot fail.
    while let Ok(Some(line)) = lines.next_line(usize::MAX) {
        number += 1;
        text.push_str(&line.map_err(|NotText| number)?);
    }
    Ok(text)
}

/// Decodes a stream line by line, so that it can have any size and one bad line spoils no other.
pub(crate) struct TextLines<R> {
    source: R,
    decoder: Decoder,
    /// The latest piece of the source. A NUL stands for bytes that could not be decoded.
    decoded: String,
    taken: usize,
    ended: bool,
}

impl<R: BufRead> TextLines<R> {
    pub(crate) fn new(source: R) -> Self {
        Self { source, decoder: UTF_8.new_decoder(), decoded: String::new(), taken: 0, ended: false }
    }

    /// The next line with its ending. One that is longer than `max_bytes` is an I/O error.
    pub(crate) fn next_line(&mut self, max_bytes: usize) -> io::Result<Option<Result<String, NotText>>> {
        let mut line = String::new();
        while !(line.ends_with('\n') || (self.ended && self.is_drained())) {
            if self.is_drained() {
                self.decode_more()?;
            }
            let piece = self.decoded[self.taken..].split_inclusive('\n').next().unwrap_or_default();
            self.taken += piece.len();
            line.push_str(piece);
            if line.len() > max_bytes {
                return Err(io::Error::other(format!("the line is longer than {} MiB", max_bytes >> 20)));
            }
        }
        if line.is_empty() {
            return Ok(None);
        }
        // Files that were joined with `cat` keep a byte order mark at each seam.
        line.drain(..line.len() - line.trim_start_matches('\u{feff}').len());
        // UTF-16 with no byte order mark would pass as UTF-8 full of NULs, in which nothing would be redacted.
        Ok(Some(if line.contains('\0') { Err(NotText) } else { Ok(line) }))
    }

    /// Whether the next line has to be read from the source, which may wait.
    pub(crate) fn is_drained(&self) -> bool {
        self.taken == self.decoded.len()
    }

    fn decode_more(&mut self) -> io::Result<()> {
        let mut bytes = self.source.fill_buf()?;
        let length = bytes.len();
        (self.taken, self.ended) = (0, length == 0);
        self.decoded.clear();
        // Each call to the decoder touches all the room that it is given, and each bad byte costs a call.
        let mut piece = String::with_capacity(4096);
        loop {
            let (result, read) = self.decoder.decode_to_string_without_replacement(bytes, &mut piece, self.ended);
            self.decoded.push_str(&piece);
            piece.clear();
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => break,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => self.decoded.push('\0'),
            }
        }
        self.source.consume(length);
        Ok(())
    }
}
