//! The admin token, which opens every tenant, and the one-time link that stands for it at the dashboard.

use std::fs;
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use crate::concurrency::lock;

const FILE: &str = "admin-token";
const MIN_TOKEN_BYTES: usize = 16;
const LINK_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("the admin token in {0} has fewer than {MIN_TOKEN_BYTES} characters; use a longer one")]
    TooShort(String),
    #[error("cannot keep the admin token in {path}: {cause}; set TERSA_ADMIN_TOKEN or change store.dir")]
    File { path: PathBuf, cause: io::Error },
}

#[derive(Clone)]
pub struct AdminToken {
    secret: SecretString,
    file: Option<PathBuf>,
    /// The hash of the code in the latest link, and when it was made, until it is used.
    link: Arc<Mutex<Option<(blake3::Hash, Instant)>>>,
}

impl AdminToken {
    /// Takes the `given` token, from `TERSA_ADMIN_TOKEN`, or else the one in `dir`, which is made on first use.
    pub fn load(given: Option<SecretString>, dir: &Path) -> Result<Self, TokenError> {
        let path = dir.join(FILE);
        let (secret, file) = match given {
            Some(secret) => (secret, None),
            None => {
                (read_or_make(dir, &path).map_err(|cause| TokenError::File { path: path.clone(), cause })?, Some(path))
            }
        };
        if secret.expose_secret().len() < MIN_TOKEN_BYTES {
            return Err(TokenError::TooShort(
                file.map_or("TERSA_ADMIN_TOKEN".into(), |path| path.display().to_string()),
            ));
        }
        Ok(Self { secret, file, link: Arc::default() })
    }

    /// A token that is kept nowhere, so that nobody knows it.
    pub(crate) fn random() -> io::Result<Self> {
        Ok(Self { secret: random_hex()?.into(), file: None, link: Arc::default() })
    }

    /// For a command that calls the API.
    pub(crate) fn expose(&self) -> &str {
        self.secret.expose_secret()
    }

    /// The file that holds the token, unless it came from the environment.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// A link that signs one browser in to the dashboard of this process, which listens on `address`. It works once,
    /// within an hour, and ends any earlier link. Print it only to a terminal.
    pub fn sign_in_link(&self, address: SocketAddr) -> io::Result<String> {
        let code = random_hex()?;
        *lock(&self.link) = Some((blake3::hash(code.as_bytes()), Instant::now()));
        Ok(format!("http://{}/_tersa/sign-in?code={code}", reachable(address)))
    }

    /// Whether `code` is that of the link, which is then spent.
    pub(super) fn redeem(&self, code: &str) -> bool {
        let mut link = lock(&self.link);
        link.take_if(|(hash, _)| *hash == blake3::hash(code.as_bytes()))
            .is_some_and(|(_, made)| made.elapsed() < LINK_LIFETIME)
    }

    pub(super) fn digest(&self) -> blake3::Hash {
        blake3::hash(self.secret.expose_secret().as_bytes())
    }

    /// Compares hashes in constant time, so that the timing does not tell the token's length either.
    pub(super) fn matches(&self, given: &[u8]) -> bool {
        blake3::hash(given).as_bytes().ct_eq(self.digest().as_bytes()).into()
    }
}

/// Where a client on this machine finds a listener, which may be bound to every interface.
pub(crate) fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

fn random_hex() -> io::Result<String> {
    let mut random = [0; 24];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(random))
}

fn read_or_make(dir: &Path, path: &Path) -> io::Result<SecretString> {
    if !path.exists() {
        fs::create_dir_all(dir)?;
        // Private from the start, and whole before it has its name: two processes may start at once.
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        writeln!(file, "{}", random_hex()?)?;
        file.as_file().sync_all()?;
        if let Err(error) = file.persist_noclobber(path)
            && error.error.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(error.error);
        }
    }
    Ok(fs::read_to_string(path)?.trim().into())
}
