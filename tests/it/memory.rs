//! The memory service on a real store, with a clock that the tests advance.

mod lifecycle;
mod management;
mod proposals;
mod rig;
mod tools;
