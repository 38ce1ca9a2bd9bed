//! The log, on standard error. It never holds a credential or a message's text.

use std::io::{self, IsTerminal};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::output;
use crate::config::LogFormat;

/// `TERSA_LOG` sets the level of Tersa's own lines. Libraries stay silent: at some levels they log URLs and bodies.
pub(super) fn start(format: LogFormat, default: LevelFilter) {
    let level = std::env::var("TERSA_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(default);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines.with_filter(Targets::new().with_target("tersa", level))).init();
}

/// A panic's message can quote the text that was being sliced, so only its place is shown.
pub(super) fn hide_panic_messages() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        output::notice(format_args!("tersa: internal error at {place}; please report it"));
    }));
}
