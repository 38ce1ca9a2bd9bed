//! Reads a text file or standard input line by line, gzipped or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, anyhow};
use flate2::bufread::MultiGzDecoder;

use crate::config::TextLines;

pub(super) const MAX_LINE_MIB: usize = 128;
const BUFFER_BYTES: usize = 256 << 10;

pub(super) struct InputFile {
    pub(super) name: String,
    /// The number of the line that was last read.
    pub(super) line_number: usize,
    lines: TextLines<BufReader<Box<dyn Read>>>,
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
        Ok(Self { name, line_number: 0, lines: TextLines::new(reader) })
    }

    /// The next line with its ending. The outer error ends the reading; after the inner one it can go on.
    pub(super) fn next_line(&mut self) -> anyhow::Result<Option<anyhow::Result<String>>> {
        self.line_number += 1;
        let line = self.lines.next_line(MAX_LINE_MIB << 20).with_context(|| format!("cannot read {}", self.place()))?;
        Ok(line.map(|line| line.map_err(|cause| anyhow!("{}: {cause}", self.place()))))
    }

    /// The next line, for a caller that stops at the first bad one.
    pub(super) fn line(&mut self) -> anyhow::Result<Option<String>> {
        self.next_line()?.transpose()
    }

    /// Whether the next read may wait, so that what was read should be written first.
    pub(super) fn is_drained(&self) -> bool {
        self.lines.is_drained()
    }

    pub(super) fn place(&self) -> String {
        format!("{}, line {}", self.name, self.line_number)
    }
}

/// Undoes gzip. It goes by the first bytes, since a pipe has no name and names can be wrong.
fn unpack(source: Box<dyn Read>) -> io::Result<BufReader<Box<dyn Read>>> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, source);
    match reader.fill_buf()? {
        [0x1f, 0x8b, ..] => Ok(BufReader::with_capacity(BUFFER_BYTES, Box::new(MultiGzDecoder::new(reader)))),
        [b'P', b'K', 3, 4, ..] => Err(io::Error::other("it is a ZIP archive; unpack it first")),
        _ => Ok(reader),
    }
}
