//! An answer reads the same wherever its chunks are split.
#![no_main]

use tersa::internal::domain::Format;
use tersa::internal::wire::{self, AnswerReader, Framing};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    wire::refusal(bytes);
    let formats = [Format::Chat, Format::Responses, Format::Messages, Format::Gemini, Format::Ollama];
    for format in formats.map(Some).into_iter().chain([None]) {
        for framing in [Framing::Events, Framing::Whole, Framing::Lines, Framing::AwsEvents] {
            let read = |chunk_bytes: usize| {
                let mut reader = AnswerReader::new(format, framing);
                bytes.chunks(chunk_bytes).for_each(|chunk| reader.feed(chunk));
                reader.finish()
            };
            assert!(read(usize::MAX) == read(bytes.len() % 7 + 1));
        }
    }
});
