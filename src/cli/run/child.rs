//! The program that `tersa run` started: its signals and its exit code.

use std::fs::File;
use std::future::poll_fn;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::task::Poll;

use rustix::process::{Pid, Signal, getpgrp, kill_process};
use rustix::termios::tcgetpgrp;
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind};

/// A shell reports death by a signal as this plus the signal's number.
const SIGNALLED: i32 = 128;

pub(super) struct Child {
    process: tokio::process::Child,
    caught: Vec<(Signal, unix::Signal)>,
}

impl Child {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        let catch = |signal: Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
        let early = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];
        let mut caught = early.into_iter().map(catch).collect::<io::Result<Vec<_>>>()?;
        let process = command.spawn()?;
        // Only now, so that under `nohup` the program inherits "ignore".
        caught.extend(catch(Signal::HUP).ok());
        Ok(Self { process, caught })
    }

    /// Passes signals on until the program ends.
    pub(super) async fn exit_code(mut self) -> io::Result<u8> {
        let status = loop {
            let signal = tokio::select! {
                status = self.process.wait() => break status?,
                signal = next_signal(&mut self.caught) => signal,
            };
            let id = self.process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            if let Some(id) = id.filter(|_| !is_from_keyboard(signal)) {
                // It may have ended just now.
                let _ = kill_process(id, signal);
            }
        };
        let code = status.code().or(status.signal().map(|signal| SIGNALLED + signal));
        Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(1))
    }
}

async fn next_signal(caught: &mut [(Signal, unix::Signal)]) -> Signal {
    poll_fn(|context| {
        let came =
            caught.iter_mut().find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
        came.map_or(Poll::Pending, Poll::Ready)
    })
    .await
}

/// A terminal sends Ctrl-C and Ctrl-\ to its whole foreground group, so the program has had these already.
/// Many agents take one Ctrl-C as "stop this answer" and two as "quit".
fn is_from_keyboard(signal: Signal) -> bool {
    [Signal::INT, Signal::QUIT].contains(&signal)
        && File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}
