//! Reads a text file or standard input line by line, compressed or not.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, anyhow};
use flate2::bufread::MultiGzDecoder;

use crate::config::{NotText, TextLines};

pub(super) const MAX_LINE_MIB: usize = 128;
const BUFFER_BYTES: usize = 256 << 10;

pub(super) struct InputFile {
    pub(super) name: String,
    /// The number of the line that was last read.
    pub(super) line_number: usize,
    lines: TextLines<BufReader<Box<dyn Read>>>,
    /// What [`Self::look_ahead`] has read.
    ahead: VecDeque<io::Result<Option<Result<String, NotText>>>>,
}

impl InputFile {
    /// Opens a file, or standard input for `-`.
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        let (name, source): (_, Box<dyn Read>) = if path == Path::new("-") {
            ("standard input".to_owned(), Box::new(io::stdin()))
        } else {
            let name = path.display().to_string();
            let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
            (name, Box::new(file))
        };
        let reader = unpack(source).with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, line_number: 0, lines: TextLines::new(reader), ahead: VecDeque::new() })
    }

    /// The first thing that `find` makes of the opening `max_lines` lines, which are still to be read afterwards.
    pub(super) fn look_ahead<T>(&mut self, max_lines: usize, find: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (mut found, mut held, mut ended) = (None, 0, false);
        while found.is_none() && !ended && self.ahead.len() < max_lines && held < MAX_LINE_MIB << 20 {
            let line = self.lines.next_line(MAX_LINE_MIB << 20);
            match &line {
                Ok(Some(Ok(text))) => (found, held) = (find(text), held + text.len()),
                Ok(Some(Err(NotText))) => {}
                Ok(None) | Err(_) => ended = true,
            }
            self.ahead.push_back(line);
        }
        found
    }

    /// Whether looking ahead ran into an error, which reading on will report.
    pub(super) fn has_failed(&self) -> bool {
        self.ahead.back().is_some_and(Result::is_err)
    }

    /// The next line with its ending. The outer error ends the reading; after the inner one it can go on.
    pub(super) fn next_line(&mut self) -> anyhow::Result<Option<anyhow::Result<String>>> {
        self.line_number += 1;
        let line = self.ahead.pop_front().unwrap_or_else(|| self.lines.next_line(MAX_LINE_MIB << 20));
        let line = line.with_context(|| format!("cannot read {}", self.place()))?;
        Ok(line.map(|line| line.map_err(|cause| anyhow!("{}: {cause}", self.place()))))
    }

    /// The next line, for a caller that stops at the first bad one.
    pub(super) fn line(&mut self) -> anyhow::Result<Option<String>> {
        self.next_line()?.transpose()
    }

    /// Whether the next read may wait, so that what was read should be written first.
    pub(super) fn is_drained(&self) -> bool {
        self.ahead.is_empty() && self.lines.is_drained()
    }

    pub(super) fn place(&self) -> String {
        format!("{}, line {}", self.name, self.line_number)
    }
}

/// Undoes gzip and zstd. It goes by the first bytes, since a pipe has no name and names can be wrong.
fn unpack(source: Box<dyn Read>) -> io::Result<BufReader<Box<dyn Read>>> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, source);
    match reader.fill_buf()? {
        [0x1f, 0x8b, ..] => Ok(BufReader::with_capacity(BUFFER_BYTES, Box::new(MultiGzDecoder::new(reader)))),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Ok(BufReader::with_capacity(BUFFER_BYTES, Box::new(zstd::Decoder::with_buffer(reader)?)))
        }
        [b'P', b'K', 3, 4, ..] => Err(io::Error::other("it is a ZIP archive; unpack it first")),
        _ => Ok(reader),
    }
}
