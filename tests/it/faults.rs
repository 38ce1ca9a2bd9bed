//! Faults, through the binary: calls keep flowing, nothing acknowledged is lost, and what is dropped is counted.

mod cable;
mod database;
mod network;
mod postgres;
mod queues;
mod restart;
