//! The one pass over a document that checks it and fills the tape.

use super::node::{JsonKind, TapeNode};
use super::strings;
use super::value::JsonRef;

/// The limit on nesting, which makes it safe to walk a tape by recursion.
pub(crate) const MAX_DEPTH: usize = 256;
/// Keeps a tape within 64 MiB.
pub(crate) const MAX_NODES: usize = 4_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScanError {
    Syntax { at: usize },
    TooDeep,
    TooLarge,
}

/// The values of one document, each ahead of those inside it. It can be reused for the next document.
#[derive(Default)]
pub(crate) struct Tape {
    nodes: Vec<TapeNode>,
}

impl Tape {
    pub(crate) fn scan<'a>(&'a mut self, source: &'a str) -> Result<JsonRef<'a>, ScanError> {
        scan(source.as_bytes(), &mut self.nodes)?;
        Ok(self.root(source))
    }

    /// The root of `source`, which must be what was last scanned with success.
    pub(crate) fn root<'a>(&'a self, source: &'a str) -> JsonRef<'a> {
        JsonRef::new(source, &self.nodes)
    }
}

fn scan(bytes: &[u8], nodes: &mut Vec<TapeNode>) -> Result<(), ScanError> {
    u32::try_from(bytes.len()).map_err(|_| ScanError::TooLarge)?;
    nodes.clear();
    nodes.reserve((bytes.len() / 16).clamp(32, 65_536));
    let mut scanner = Scanner { bytes, at: 0, nodes, innermost: 0, depth: 0 };
    loop {
        if scanner.nodes.len() >= MAX_NODES {
            return Err(ScanError::TooLarge);
        }
        if scanner.value()? == ScanStep::Finished && scanner.next_sibling()? == ScanStep::Finished {
            return if scanner.peek().is_none() { Ok(()) } else { Err(scanner.syntax()) };
        }
    }
}

#[derive(PartialEq)]
enum ScanStep {
    ValueDue,
    Finished,
}

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    nodes: &'a mut Vec<TapeNode>,
    /// The open container. Until it closes, its `size` names the one around it, so no stack is needed.
    innermost: usize,
    depth: usize,
}

impl Scanner<'_> {
    /// Reads a whole value, or the start of a container that has more inside.
    #[inline]
    fn value(&mut self) -> Result<ScanStep, ScanError> {
        match self.peek() {
            Some(b'"') => self.string()?,
            Some(b'{') => return self.open(JsonKind::Object, b'}'),
            Some(b'[') => return self.open(JsonKind::Array, b']'),
            Some(b't') => self.word("true", JsonKind::Bool)?,
            Some(b'f') => self.word("false", JsonKind::Bool)?,
            Some(b'n') => self.word("null", JsonKind::Null)?,
            _ => self.number()?,
        }
        Ok(ScanStep::Finished)
    }

    /// Closes containers until one has another value, or the document is finished.
    #[inline]
    fn next_sibling(&mut self) -> Result<ScanStep, ScanError> {
        while self.depth > 0 {
            match (self.peek(), self.nodes[self.innermost].kind) {
                (Some(b','), kind) => {
                    self.at += 1;
                    return self.start_element(kind);
                }
                (Some(b'}'), JsonKind::Object) | (Some(b']'), JsonKind::Array) => self.close(),
                _ => return Err(self.syntax()),
            }
        }
        Ok(ScanStep::Finished)
    }

    fn open(&mut self, kind: JsonKind, closer: u8) -> Result<ScanStep, ScanError> {
        if self.depth == MAX_DEPTH {
            return Err(ScanError::TooDeep);
        }
        let outer = std::mem::replace(&mut self.innermost, self.nodes.len());
        self.push(kind, self.at, outer);
        self.depth += 1;
        self.at += 1;
        if self.peek() == Some(closer) {
            self.close();
            return Ok(ScanStep::Finished);
        }
        self.start_element(kind)
    }

    fn close(&mut self) {
        self.at += 1;
        self.depth -= 1;
        let inside = self.nodes.len() - self.innermost - 1;
        let node = &mut self.nodes[self.innermost];
        node.end = self.at as u32;
        self.innermost = std::mem::replace(&mut node.size, inside as u32) as usize;
    }

    #[inline(always)]
    fn start_element(&mut self, container: JsonKind) -> Result<ScanStep, ScanError> {
        if container == JsonKind::Object {
            self.expect(b'"')?;
            self.string()?;
            self.expect(b':')?;
            self.at += 1;
        }
        Ok(ScanStep::ValueDue)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), ScanError> {
        let start = self.at;
        let (quote, length) = strings::measure(self.bytes, start + 1).map_err(|at| ScanError::Syntax { at })?;
        self.at = quote + 1;
        self.push(JsonKind::String, start, length);
        Ok(())
    }

    fn number(&mut self) -> Result<(), ScanError> {
        let start = self.at;
        self.skip(b"-");
        if !self.skip(b"0") {
            self.digits()?;
        }
        if self.skip(b".") {
            self.digits()?;
        }
        if self.skip(b"eE") {
            self.skip(b"+-");
            self.digits()?;
        }
        self.push(JsonKind::Number, start, 0);
        Ok(())
    }

    fn digits(&mut self) -> Result<(), ScanError> {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.syntax()) } else { Ok(()) }
    }

    fn word(&mut self, word: &str, kind: JsonKind) -> Result<(), ScanError> {
        if !self.bytes[self.at..].starts_with(word.as_bytes()) {
            return Err(self.syntax());
        }
        self.at += word.len();
        self.push(kind, self.at - word.len(), 0);
        Ok(())
    }

    fn skip(&mut self, any_of: &[u8]) -> bool {
        let found = self.bytes.get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Result<(), ScanError> {
        if self.peek() == Some(byte) { Ok(()) } else { Err(self.syntax()) }
    }

    /// The next byte after any white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn push(&mut self, kind: JsonKind, start: usize, size: usize) {
        self.nodes.push(TapeNode { kind, start: start as u32, end: self.at as u32, size: size as u32 });
    }

    fn syntax(&self) -> ScanError {
        ScanError::Syntax { at: self.at }
    }
}
