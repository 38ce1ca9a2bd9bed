//! Runs the real binary in front of a scripted provider, both on loopback.

mod talk;
mod tersa;
mod upstream;

pub(crate) use talk::*;
pub(crate) use tersa::*;
pub(crate) use upstream::*;
