//! A fresh database for each test, and short ways to fill it.
#![expect(clippy::unwrap_used, reason = "a test's set-up fails by panicking")]

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, SqliteConnection};
use tersa::internal::config::StorePolicy;
use tersa::internal::domain::{
    Action, CallRecord, Clock, Cost, OwnerId, Period, Reason, RecordId, TenantId, Time, Usage,
};
use tersa::internal::privacy::VaultEntry;
use tersa::internal::store::{Batch, Owner, OwnerKind, Page, Record, Store, StoreError, TenantStore};

use crate::harness::{Home, Upstream};

pub(crate) const TENANT: TenantId = TenantId([1; 16]);
pub(crate) const OTHER_TENANT: TenantId = TenantId([2; 16]);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Jotting(pub(super) String);

impl Record for Jotting {
    const KIND: &'static str = "jotting";
}

pub(crate) struct Rig {
    pub(crate) policy: StorePolicy,
    pub(crate) clock: Clock,
    _dir: tempfile::TempDir,
}

/// A connection behind the store's back.
pub(crate) enum Direct {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

/// Runs the test on each database.
pub(crate) async fn on_each(test: impl AsyncFn(&mut Rig)) {
    test(&mut Rig::sqlite()).await;
    let Some(url) = std::env::var("TERSA_TEST_POSTGRES").ok().filter(|url| !url.is_empty()) else { return };
    eprintln!("now on PostgreSQL");
    let schema = format!("tersa_test_{:x}", getrandom::u64().unwrap());
    let mut server = PgConnection::connect(&url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE SCHEMA {schema}"))).execute(&mut server).await.unwrap();
    let (mut rig, joint) = (Rig::sqlite(), if url.contains('?') { '&' } else { '?' });
    rig.policy.url = Some(format!("{url}{joint}options=-csearch_path%3D{schema}").into());
    test(&mut rig).await;
    drop_schema(&mut server, &schema).await;
}

/// The last transaction of a proxy that was just killed can still run, and takes the tables in another order.
async fn drop_schema(server: &mut PgConnection, schema: &str) {
    const DEADLOCK: &str = "40P01";
    while let Err(error) =
        sqlx::raw_sql(AssertSqlSafe(format!("DROP SCHEMA {schema} CASCADE"))).execute(&mut *server).await
    {
        let code = error.as_database_error().and_then(|error| error.code());
        assert_eq!(code.as_deref(), Some(DEADLOCK), "{error}");
    }
}

/// Runs the test on PostgreSQL alone, if there is one.
pub(crate) async fn on_postgres(test: impl AsyncFn(&mut Rig)) {
    on_each(async |rig| {
        if rig.policy.url.is_some() {
            test(rig).await;
        }
    })
    .await;
}

pub(crate) fn secret(letter: char) -> Option<SecretString> {
    Some(letter.to_string().repeat(32).into())
}

impl Rig {
    pub(crate) fn sqlite() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let policy = StorePolicy { dir: dir.path().join("data"), ..StorePolicy::default() };
        Self { policy, clock: Clock::default(), _dir: dir }
    }

    pub(crate) async fn open_with(&self, secret: Option<SecretString>) -> Result<Store, StoreError> {
        Store::open(&self.policy, secret, self.clock.clone()).await
    }

    pub(crate) async fn open(&self) -> (Store, TenantStore) {
        let store = self.open_with(secret('a')).await.unwrap();
        (store.clone(), store.for_tenant(TENANT))
    }

    /// A home for the binary, with this database as its store.
    pub(crate) fn home(&self, upstream: &Upstream, policy: &str) -> Home {
        let url = self.policy.url.as_ref().map(|url| format!("store.url = '{}'\n", url.expose_secret()));
        let policy = format!("store.dir = '{}'\n{}{policy}", self.policy.dir.display(), url.unwrap_or_default());
        Home::new(&upstream.url, &policy).with_env("TERSA_KEY", secret('a').unwrap().expose_secret())
    }

    /// All that a thief would get: SQLite's files, or every row of PostgreSQL's tables.
    pub(crate) async fn contents(&self) -> Vec<u8> {
        if self.policy.url.is_none() {
            return self.files();
        }
        let rows = "SELECT convert_to(t::text, 'UTF8') FROM meta t \
            UNION ALL SELECT convert_to(t::text, 'UTF8') FROM calls t \
            UNION ALL SELECT id || COALESCE(wrapped_key || sealed_name, '') FROM owners \
            UNION ALL SELECT id || COALESCE(sealed, '') FROM records ORDER BY 1";
        self.direct().await.blobs(rows).await.concat()
    }

    pub(crate) async fn direct(&self) -> Direct {
        match &self.policy.url {
            Some(url) => Direct::Postgres(PgConnection::connect(url.expose_secret()).await.unwrap()),
            None => {
                let options = SqliteConnectOptions::new().filename(self.policy.dir.join("tersa.db"));
                Direct::Sqlite(options.connect().await.unwrap())
            }
        }
    }

    /// The bytes of all the store's files.
    pub(crate) fn files(&self) -> Vec<u8> {
        let mut paths: Vec<_> = self.policy.dir.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.iter().flat_map(|path| std::fs::read(path).unwrap()).collect()
    }

    /// A time later than any asked for before.
    pub(crate) fn tick(&self) -> Time {
        self.clock.advance(Period::seconds(1));
        self.clock.now()
    }

    /// An empty batch that keeps its owner for a day.
    pub(crate) fn batch(&self, owner: &Owner) -> Batch {
        let now = self.tick();
        Batch::new(owner.clone(), now, now + Period::days(1))
    }

    pub(crate) fn jot(&self, owner: &Owner, number: u32, text: &str) -> Batch {
        let mut batch = self.batch(owner);
        batch.put(id(number), Jotting(text.into()), None);
        batch
    }

    /// A folded call that sent 400 tokens in place of 1,000.
    pub(crate) fn call(&self, session: &Owner) -> CallRecord {
        CallRecord {
            at: self.tick(),
            model: "small".into(),
            user: session.user,
            session: Some(session.id),
            project: None,
            action: Action::Folded,
            reason: Reason::NoCache,
            rescued: false,
            usage: Usage { input: 400, cache_read: 30, cache_write: 20, output: 10 },
            estimated: false,
            original_tokens: 1000,
            shadow_tokens: 400,
            cost: Some(Cost { actual: 0.5, direct: 1.25, shadow: 0.5, ..Cost::default() }),
            recalls: 0,
            baseline: None,
        }
    }
}

impl Direct {
    pub(crate) async fn run(&mut self, script: &str) {
        let script = sqlx::raw_sql(AssertSqlSafe(script));
        match self {
            Self::Sqlite(connection) => drop(script.execute(connection).await.unwrap()),
            Self::Postgres(connection) => drop(script.execute(connection).await.unwrap()),
        }
    }

    pub(crate) async fn count(&mut self, rows: &str) -> i64 {
        let query = AssertSqlSafe(format!("SELECT COUNT(*) FROM {rows}"));
        match self {
            Self::Sqlite(connection) => sqlx::query_scalar(query).fetch_one(connection).await.unwrap(),
            Self::Postgres(connection) => sqlx::query_scalar(query).fetch_one(connection).await.unwrap(),
        }
    }

    pub(crate) async fn blobs(&mut self, query: &'static str) -> Vec<Vec<u8>> {
        match self {
            Self::Sqlite(connection) => sqlx::query_scalar(query).fetch_all(connection).await.unwrap(),
            Self::Postgres(connection) => sqlx::query_scalar(query).fetch_all(connection).await.unwrap(),
        }
    }

    /// On SQLite, the last connection to close changes the files.
    pub(crate) async fn close(self) {
        match self {
            Self::Sqlite(connection) => connection.close().await.unwrap(),
            Self::Postgres(connection) => connection.close().await.unwrap(),
        }
    }

    /// Makes PostgreSQL fail, with an error that says nothing of its cause, to write a record for which this holds.
    pub(crate) async fn refuse_records(&mut self, condition: &str) {
        self.run(&format!(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS \
             $$BEGIN IF {condition} THEN RAISE 'no'; END IF; RETURN NEW; END$$; \
             CREATE TRIGGER refuse BEFORE INSERT ON records FOR EACH ROW EXECUTE FUNCTION refuse()"
        ))
        .await;
    }

    /// Stops writers until `ROLLBACK`.
    pub(crate) async fn lock(&mut self) {
        match self {
            Self::Sqlite(_) => self.run("BEGIN IMMEDIATE").await,
            Self::Postgres(_) => self.run("BEGIN; LOCK owners, records, calls IN EXCLUSIVE MODE").await,
        }
    }
}

pub(crate) fn id(number: u32) -> RecordId {
    RecordId(u128::from(number).to_be_bytes())
}

fn owner(kind: OwnerKind, name: &str, user: Option<OwnerId>) -> Owner {
    let id = OwnerId(*blake3::hash(name.as_bytes()).as_bytes().first_chunk().unwrap());
    Owner { id, kind, name: name.into(), user }
}

pub(crate) fn user(name: &str) -> Owner {
    owner(OwnerKind::User, name, None)
}

pub(crate) fn session(name: &str, user: Option<&Owner>) -> Owner {
    owner(OwnerKind::Session, name, user.map(|user| user.id))
}

pub(crate) fn entry(label: &str, value: &str) -> Vec<VaultEntry> {
    vec![VaultEntry { label: label.into(), value: value.into() }]
}

pub(crate) async fn texts(tenant: &TenantStore, owner: &Owner) -> Vec<String> {
    tenant.list::<Jotting>(owner.id, Page::all()).await.unwrap().into_iter().map(|stored| stored.value.0).collect()
}

pub(crate) fn holds(bytes: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(bytes, part).is_some()
}

/// A session's lines in the ledger, oldest first.
pub(crate) async fn lines_of(tenant: &TenantStore, session: OwnerId) -> Vec<CallRecord> {
    tenant.numbered_calls(session, Page::all()).await.unwrap().into_iter().rev().map(|call| call.line).collect()
}
