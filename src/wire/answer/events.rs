//! Splits a stream of server-sent events.

use super::MAX_HELD;

const LONGEST_NAME: usize = 128;

pub(super) struct Event<'a> {
    pub(super) name: &'a [u8],
    /// Empty if it was too long to hold.
    pub(super) data: &'a [u8],
}

#[derive(Default)]
pub(super) struct Events {
    /// The start of a line that the last chunk did not finish.
    unfinished: Vec<u8>,
    /// The last chunk ended in a CR, so an LF at the start of the next is the same line break.
    after_return: bool,
    open: OpenEvent,
}

impl Events {
    pub(super) fn feed(&mut self, mut chunk: &[u8], emit: &mut impl FnMut(Event)) {
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_return) && chunk[0] == b'\n' {
                chunk = &chunk[1..];
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) else { return self.hold(chunk) };
            if self.unfinished.is_empty() {
                self.open.line(&chunk[..end], emit);
            } else {
                self.hold(&chunk[..end]);
                self.open.line(&self.unfinished, emit);
                self.unfinished.clear();
            }
            self.after_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
        }
    }

    fn hold(&mut self, bytes: &[u8]) {
        let room = MAX_HELD - self.unfinished.len();
        self.open.too_long |= bytes.len() > room;
        self.unfinished.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}

#[derive(Default)]
struct OpenEvent {
    name: Vec<u8>,
    /// Each line ends in an LF.
    data: Vec<u8>,
    too_long: bool,
}

impl OpenEvent {
    fn line(&mut self, line: &[u8], emit: &mut impl FnMut(Event)) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.too_long |= self.data.len() + data.len() > MAX_HELD;
            if !self.too_long {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
            }
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.name.clear();
            self.name.extend_from_slice(name[..name.len().min(LONGEST_NAME)].trim_ascii());
        } else if line.is_empty() {
            if std::mem::take(&mut self.too_long) {
                emit(Event { name: &self.name, data: &[] });
            } else if !self.data.is_empty() {
                emit(Event { name: &self.name, data: &self.data });
            }
            self.name.clear();
            self.data.clear();
        }
    }
}
