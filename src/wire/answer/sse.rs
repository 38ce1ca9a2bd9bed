//! Splits a stream of server-sent events.

/// The most that is held of one event or of a whole body. A longer one is not read.
pub(super) const MAX_HELD_BYTES: usize = 8 << 20;
const MAX_NAME_BYTES: usize = 128;

pub(super) struct SseEvent<'a> {
    pub(super) name: &'a [u8],
    /// Empty if the event was too long to hold.
    pub(super) data: &'a [u8],
}

#[derive(Default)]
pub(super) struct SseSplitter {
    /// The start of a line that the last chunk did not finish.
    unfinished: Vec<u8>,
    /// The last chunk ended in a CR, so an LF at the start of the next is the same line break.
    after_return: bool,
    open: OpenEvent,
}

impl SseSplitter {
    pub(super) fn feed(&mut self, mut chunk: &[u8], emit: &mut impl FnMut(SseEvent)) {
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
        let room = MAX_HELD_BYTES - self.unfinished.len();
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
    fn line(&mut self, line: &[u8], emit: &mut impl FnMut(SseEvent)) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.too_long |= self.data.len() + data.len() > MAX_HELD_BYTES;
            if !self.too_long {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
            }
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.name.clear();
            self.name.extend_from_slice(name[..name.len().min(MAX_NAME_BYTES)].trim_ascii());
        } else if line.is_empty() {
            if std::mem::take(&mut self.too_long) {
                emit(SseEvent { name: &self.name, data: &[] });
            } else if !self.data.is_empty() {
                emit(SseEvent { name: &self.name, data: &self.data });
            }
            self.name.clear();
            self.data.clear();
        }
    }
}
