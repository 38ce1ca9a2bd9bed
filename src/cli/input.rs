//! Reads a text file or standard input line by line, however it was saved: gzipped, as UTF-16, or with a BOM.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use flate2::bufread::MultiGzDecoder;

pub(super) const MAX_LINE_MIB: usize = 128;
const MAX_LINE_BYTES: usize = MAX_LINE_MIB << 20;
const BUFFER_BYTES: usize = 256 << 10;

type Reader = BufReader<Box<dyn Read>>;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    /// With the function that knows the byte order.
    Utf16(fn([u8; 2]) -> u16),
}

pub(super) struct Input {
    pub(super) name: String,
    /// Of the line that was last read.
    pub(super) line_number: usize,
    reader: Reader,
    encoding: Encoding,
}

impl Input {
    /// `-` is standard input.
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        let (name, source): (_, Box<dyn Read>) = if path == Path::new("-") {
            ("standard input".to_owned(), Box::new(io::stdin()))
        } else {
            let name = path.display().to_string();
            let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
            (name, Box::new(file))
        };
        let (reader, encoding) = recognise(source).with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, line_number: 0, reader, encoding })
    }

    /// The next line with its ending. The outer error ends the reading; after the inner one it can go on.
    pub(super) fn next_line(&mut self) -> anyhow::Result<Option<anyhow::Result<String>>> {
        let bytes = self.line_bytes().with_context(|| format!("cannot read {}", self.name))?;
        if bytes.is_empty() {
            return Ok(None);
        }
        self.line_number += 1;
        ensure!(bytes.len() <= MAX_LINE_BYTES, "{}: the line is longer than {MAX_LINE_MIB} MiB", self.place());
        let text = match self.encoding {
            Encoding::Utf8 => String::from_utf8(bytes).map_err(|_| "not UTF-8 text; save the file as UTF-8"),
            Encoding::Utf16(unit) => match bytes.as_chunks() {
                (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok).collect(),
                _ => None,
            }
            .ok_or("broken UTF-16 text"),
        };
        let mut text = text.map_err(|cause| anyhow!("{}: {cause}", self.place()));
        // On any line, since files that were joined with `cat` keep their marks.
        if let Some(text) = text.as_mut().ok().filter(|text| text.starts_with('\u{feff}')) {
            text.remove(0);
        }
        Ok(Some(text))
    }

    /// The next line, for a caller that stops at the first bad one.
    pub(super) fn line(&mut self) -> anyhow::Result<Option<String>> {
        self.next_line()?.transpose()
    }

    /// Whether the next read may wait, so that what was read should be written first.
    pub(super) fn is_drained(&self) -> bool {
        self.reader.buffer().is_empty()
    }

    pub(super) fn place(&self) -> String {
        format!("{}, line {}", self.name, self.line_number)
    }

    fn line_bytes(&mut self) -> io::Result<Vec<u8>> {
        let (mut bytes, mut reader) = (Vec::new(), (&mut self.reader).take(MAX_LINE_BYTES as u64 + 2));
        while reader.read_until(b'\n', &mut bytes)? > 0 {
            let Encoding::Utf16(unit) = self.encoding else { break };
            // That byte is half of a unit, which may be any character.
            (&mut reader).take(bytes.len() as u64 % 2).read_to_end(&mut bytes)?;
            if bytes.last_chunk().is_some_and(|&pair| unit(pair) == u16::from(b'\n')) {
                break;
            }
        }
        Ok(bytes)
    }
}

/// Goes by the first bytes, since a pipe has no name and names can be wrong.
fn recognise(source: Box<dyn Read>) -> io::Result<(Reader, Encoding)> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, source);
    if reader.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        reader = BufReader::with_capacity(BUFFER_BYTES, Box::new(MultiGzDecoder::new(reader)));
    }
    let encoding = match reader.fill_buf()? {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(io::Error::other("it is UTF-32; save it as UTF-8"));
        }
        [b'P', b'K', 3, 4, ..] => return Err(io::Error::other("it is a ZIP archive; unpack it first")),
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Encoding::Utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Encoding::Utf16(u16::from_be_bytes),
        _ => Encoding::Utf8,
    };
    Ok((reader, encoding))
}
