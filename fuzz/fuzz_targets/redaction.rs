//! Spans are in order, whole and on character boundaries, and the other readers of text take anything.
#![no_main]

use tersa::internal::config::MemoryPolicy;
use tersa::internal::privacy::{Hasher, Key, PrivacyPolicy, Redactor, detect};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (text, policy) = (String::from_utf8_lossy(bytes), PrivacyPolicy::default());
    let mut end = 0;
    for span in detect(&text, &policy) {
        assert!(end <= span.range.start && text.get(span.range.clone()).is_some_and(|value| !value.is_empty()));
        end = span.range.end;
    }
    let hasher = Hasher::new(Key::from_secret("fuzz"));
    Redactor::new(&policy, &hasher, b"").redact_start(&text, text.len() / 2).clipped(text.len() / 3);
    tersa::internal::memory::judge(&text, &MemoryPolicy::default());
});
