//! A plan with its secrets and sources bound.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use jiff::Timestamp;
use serde_json::Value;

use super::State;
use super::sources::{self, DataSource, ODataData, SqlData};
use crate::auth::{Accounts, AuthorizationServer, Grants, Issuer, ProtectedResource};
use crate::cache::Cache;
use crate::call::Failure;
use crate::compile::check_license;
use crate::diagnostic::Report;
use crate::limits::Traffic;
use crate::objects::model::Model;
use crate::objects::odata::{BaseModel, Errand};
use crate::plan::{Caller, Data, Deadline, GateState, Listings, Plan, Rights, SourceId};
use crate::sources::http::Service;
use crate::sources::mcp::Server;
use crate::sources::sql::check::{check_files, create_files};
use crate::sources::sql::{Database, ReadTiming};
use crate::sources::{Environment, FileTexts, PerCaller, UserSecrets, pins};
use crate::store::Store;
use crate::tool_index::ToolIndex;

const MAX_CACHED_LISTINGS: usize = 256;

type SourceTraffic = (SourceId, Arc<Traffic>);

/// One loaded version of the map. A request uses the same snapshot from start to end.
pub struct Snapshot {
    pub plan: Arc<Plan>,
    pub state: Arc<State>,
    pub accounts: Accounts,
    pub issuer: Option<Issuer>,
    pub sign_in: Option<AuthorizationServer>,
    /// This is set if the map has `auth.jwt` or `auth.sign_in`.
    pub resource: Option<ProtectedResource>,
    pub cache: Cache,
    /// In the order of the plan's databases.
    pub databases: Vec<Arc<Database>>,
    /// In the order of the plan's services.
    pub services: Vec<PerCaller<Service>>,
    /// In the order of the plan's servers.
    pub servers: Vec<PerCaller<Server>>,
    /// The texts of the files that the settings name.
    pub file_texts: FileTexts,
    /// The value of each of the plan's pins.
    pub pins: Vec<Value>,
    /// This is set if the plan has a `data` section.
    pub data_source: Option<DataSource>,
    /// For each route of the plan, its sources with their traffic. All routes have them in one
    /// order, so that two calls never wait for each other's turns.
    pub traffic: Vec<Box<[SourceTraffic]>>,
    /// For each route of the plan, how long its recent SQLite reads took.
    pub read_timings: Vec<Arc<ReadTiming>>,
    /// For each route of the plan, the size of its last answer.
    pub answer_sizes: Vec<AtomicUsize>,
    /// The cached MCP lists. The first entry is for the whole map, and one follows for each
    /// toolset.
    listings_by_rights: Vec<DashMap<Rights, Arc<Listings>>>,
    tool_index: OnceLock<ToolIndex>,
    /// This and `stale` are updated from the disk even while the map on disk is refused.
    license_file_present: AtomicBool,
    stale: AtomicBool,
}

impl Snapshot {
    /// Returns `None` if binding finds an error, such as a variable that is not set.
    pub fn bind(
        mut plan: Plan,
        state: &Arc<State>,
        environment: &mut Environment,
        report: &mut Report,
    ) -> Option<Self> {
        let databases = sources::databases(&plan, state, environment, report);
        let mut secrets = UserSecrets::read(&plan.users, environment, report);
        let services = sources::services(&plan, state, &mut secrets, environment, report);
        let servers = sources::servers(&plan, state, &mut secrets, environment, report);
        secrets.narrow_rights(&mut plan.users);
        let accounts = Accounts::bind(&plan, &state.auth, environment, report);
        let pins = pins::bind(&plan, environment, report);
        let issuer = plan
            .jwt
            .as_ref()
            .and_then(|jwt| Issuer::bind(jwt, &state.auth.issuer_keys, environment, report));
        let sign_in = plan.sign_in.as_ref().and_then(|sign_in| {
            AuthorizationServer::bind(sign_in, &plan, &state.auth, environment, report)
        });
        let resource = ProtectedResource::bind(
            &plan,
            issuer.as_ref(),
            sign_in.as_ref(),
            environment,
            report,
        );
        check_license(&plan.gate, Timestamp::now(), report);
        if report.has_errors() {
            return None;
        }
        create_files(&plan, &databases, report);
        let bind_data = |data| sources::data(data, &plan, &databases, &services, state, report);
        let data_source = plan.data.as_ref().and_then(bind_data);
        if report.has_errors() {
            return None;
        }
        state.stores.follow(&plan.state, environment, report);
        let snapshot = Self {
            state: state.clone(),
            accounts,
            issuer,
            sign_in,
            resource,
            cache: Cache::default(),
            traffic: plan
                .routes
                .iter()
                .map(|route| {
                    let mut sources = route.operation().sources(&plan);
                    sources.sort_by_key(|source| plan.source_name(*source));
                    let with_traffic = |source| (source, state.traffic(plan.source_name(source)));
                    sources.into_iter().map(with_traffic).collect()
                })
                .collect(),
            databases,
            services,
            servers,
            file_texts: environment.file_texts(),
            pins,
            data_source,
            read_timings: plan.routes.iter().map(|_| Arc::default()).collect(),
            answer_sizes: plan.routes.iter().map(|_| 0.into()).collect(),
            listings_by_rights: vec![DashMap::new(); 1 + plan.toolsets.len()],
            tool_index: OnceLock::new(),
            license_file_present: AtomicBool::new(false),
            stale: AtomicBool::new(false),
            plan: plan.into(),
        };
        snapshot.refresh_license_file();
        Some(snapshot)
    }

    /// Checks the routes' statements against the SQLite files. This finds only warnings, so it can
    /// run after a reload has taken effect.
    pub fn check_statements(&self, report: &mut Report) {
        check_files(&self.plan, &self.databases, report);
    }

    /// Returns the model of the business objects, as `caller` sees it.
    pub async fn data_model(
        self: &Arc<Self>,
        caller: &Caller,
        deadline: Deadline,
    ) -> Result<Arc<Model>, Failure> {
        let plan = &self.plan;
        let (Some(data), Some(source)) = (&plan.data, &self.data_source) else {
            return Err(Failure::NoRoute);
        };
        match source {
            DataSource::Sql(SqlData { database, models }) => {
                deadline
                    .bound(models.get(plan, data, database, caller))
                    .await
            }
            DataSource::OData(source) => {
                let models = self.base_model(data, source, caller, caller, deadline);
                Ok(models.await?.model)
            }
        }
    }

    /// Returns the model of an OData service as `viewer` sees it. If the metadata has to be fetched,
    /// that is done with the credentials of `signer`.
    pub async fn base_model(
        self: &Arc<Self>,
        data: &Data,
        source: &ODataData,
        signer: &Caller,
        viewer: &Caller,
        deadline: Deadline,
    ) -> Result<BaseModel, Failure> {
        let errand = Arc::new(MetadataErrand {
            snapshot: self.clone(),
            source: source.service,
            credentials: self.services[source.service].index_of(signer)?,
        });
        source.models.get(data, errand, viewer, deadline).await
    }

    /// Returns `None` if the map has no `sign_in`.
    pub fn grants(&self) -> Option<Grants<'_>> {
        Some(Grants {
            server: self.sign_in.as_ref()?,
            plan: &self.plan,
            accounts: &self.accounts,
            store: self.state.store(),
        })
    }

    pub fn gate(&self) -> GateState {
        self.plan
            .gate
            .state(Timestamp::now(), self.license_file_present.load(Relaxed))
    }

    pub fn refresh_license_file(&self) {
        self.license_file_present
            .store(has_license_file(&self.plan), Relaxed);
    }

    /// Returns whether a later version of the map has been refused since this one was loaded.
    pub fn is_stale(&self) -> bool {
        self.stale.load(Relaxed)
    }

    pub fn mark_stale(&self) {
        self.stale.store(true, Relaxed);
    }

    /// Returns the tools, resources and prompts of the toolset that a caller with these rights may
    /// use.
    pub fn listings(&self, rights: &Rights, toolset: Option<usize>) -> Arc<Listings> {
        let plan = &self.plan;
        let cached = &self.listings_by_rights[toolset.map_or(0, |index| index + 1)];
        if let Some(listings) = cached.get(rights) {
            return listings.clone();
        }
        let listings =
            plan.listings(|route| plan.is_in_toolset(route, toolset) && route.allows(rights));
        // The cache is bounded, because JWT claims can produce any number of sets of rights.
        if cached.len() >= MAX_CACHED_LISTINGS {
            cached.clear();
        }
        cached
            .entry(rights.clone())
            .or_insert(listings.into())
            .clone()
    }

    pub fn tool_index(&self) -> &ToolIndex {
        self.tool_index.get_or_init(|| ToolIndex::build(&self.plan))
    }
}

/// Keeps a snapshot's service in use for a fetch that outlasts its call.
struct MetadataErrand {
    snapshot: Arc<Snapshot>,
    source: usize,
    credentials: usize,
}

impl Errand for MetadataErrand {
    fn service(&self) -> &Service {
        &self.snapshot.services[self.source].all[self.credentials]
    }

    fn store(&self) -> &Store {
        self.snapshot.state.store()
    }

    fn notice(&self, text: &str) {
        self.snapshot.state.log.notice(text);
    }
}

/// Returns the state that the gate would be in if `plan` were served now.
pub fn gate_now(plan: &Plan) -> GateState {
    plan.gate.state(Timestamp::now(), has_license_file(plan))
}

/// Returns whether the plan's licence file exists and is not blank.
pub fn has_license_file(plan: &Plan) -> bool {
    let contents = plan
        .gate
        .license_file()
        .and_then(|path| crate::disk::read(path).ok());
    contents.is_some_and(|bytes| !encoding_rs::UTF_8.decode(&bytes).0.trim().is_empty())
}
