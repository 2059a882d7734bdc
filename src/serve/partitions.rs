//! Between the projects and databases that requests name, and those that the workspace stores.
//!
//! The application's project stands for the project of the workspace's home, whatever project the
//! data came from. With an export of `prod` in the workspace and an application in `dev`:
//!
//! ```text
//! in a request or a reply       in the workspace
//! dev, default database         the home, which a stored key does not name
//! dev, database eu              prod, database eu
//! other, default database       other, default database
//! ```

use std::sync::Arc;

use super::emulator::{mark_empty_lists, restore_empty_lists};
use super::service::Service;
use super::status::{Result, invalid, require};
use crate::model::{Database, Entity, Field, Id, Key, Partition, is_reserved};
use crate::query::Query;
use crate::store::{Snapshot, Writer};
use crate::wire::pb;

/// The note that names the project which has written to the workspace's home.
const OWNER_NOTE: &str = "served project";
const MOST_NAMESPACE_BYTES: usize = 100;

/// Translates the keys of one request, and of its reply.
pub struct PartitionMap {
    /// The database that the request is made to.
    asked: Arc<Database>,
    /// The workspace's home, as the application calls it.
    home_alias: Arc<Database>,
    /// The workspace's home, as it is stored.
    home: Arc<Database>,
    /// Whether an empty list is stored as the Datastore emulator stores it.
    marks_empty_lists: bool,
}

impl Service {
    pub(super) fn partitions(&self, project: &str, database: &str) -> Result<PartitionMap> {
        require(
            database != "(default)",
            "(default) is not allowed as a database id; leave it empty",
        )?;
        let asked = match Partition::new(project, database, "").database {
            Some(asked) if !asked.project.is_empty() => asked,
            _ => return Err(invalid("the request names no project")),
        };

        let snapshot = self.workspace.snapshot();
        let application = self.application_project(&asked.project, &snapshot)?;
        let home = match &snapshot.databases().home {
            Some(home) => home.clone(),
            None => self.settle_home(application.unwrap_or_default())?,
        };
        let home_alias = match application {
            Some(project) if project != home.project => {
                Arc::new(Database { project: project.to_owned(), name: home.name.clone() })
            }
            _ => home.clone(),
        };
        let marks_empty_lists = self.options.imitates_datastore_emulator();
        Ok(PartitionMap { asked, home_alias, home, marks_empty_lists })
    }

    /// The project that sees the workspace's home. A project that has data of its own in the
    /// workspace keeps to that data, and is never the one.
    fn application_project(&self, asking: &str, snapshot: &Snapshot) -> Result<Option<&str>> {
        let has_own_data = |project: &str| snapshot.databases().has_other_in(project);
        if self.project.get().is_none() {
            // Another server on this workspace may have found the owner since this one started.
            self.workspace.catch_up()?;
            let owner: Option<String> = self.workspace.snapshot().note(OWNER_NOTE)?;
            if let Some(owner) = owner {
                self.project.get_or_init(|| owner);
            } else if !has_own_data(asking) {
                self.project.get_or_init(|| asking.to_owned());
            }
        }
        Ok(self.project.get().map(String::as_str).filter(|project| !has_own_data(project)))
    }

    /// Makes the project's default database the home of a workspace that has none.
    fn settle_home(&self, project: &str) -> Result<Arc<Database>> {
        let wanted = Arc::new(Database { project: project.to_owned(), name: String::new() });
        self.write(&mut *self.state()?, self.options.profile.write_limits, |writer, _| {
            writer.settle_in(&wanted);
            // Another writer may have given it a home first.
            Ok(writer.databases().home.clone().unwrap_or_default())
        })
    }
}

impl PartitionMap {
    /// Notes that the application has written, so that after a restart no other project is given
    /// its data.
    pub fn note_owner(&self, writer: &mut Writer<'_>) -> Result<()> {
        let project = &self.asked.project;
        if *project != self.home_alias.project {
            return Ok(());
        }
        let owner: Option<String> = writer.note(OWNER_NOTE)?;
        if owner.as_ref() != Some(project) {
            writer.set_note(OWNER_NOTE, project)?;
        }
        Ok(())
    }

    /// The most bytes of names that a key can gain on its way into a reply.
    pub fn added_name_bytes(&self) -> usize {
        self.home_alias.project.len().max(self.home.project.len()) + self.home.name.len()
    }

    /// Gives a partition from the request its stored form. One that names no project is in the
    /// request's.
    fn to_stored(&self, partition: &mut Partition) {
        let mut database = match partition.database.take() {
            Some(named) if !named.project.is_empty() => named,
            Some(named) => {
                Arc::new(Database { project: self.asked.project.clone(), name: named.name.clone() })
            }
            None => self.asked.clone(),
        };
        if database.project == self.home_alias.project && self.home_alias != self.home {
            Arc::make_mut(&mut database).project.clone_from(&self.home.project);
        }
        // A stored key in the home names no database, so the field stays empty for it.
        if database != self.home {
            partition.database = Some(database);
        }
    }

    /// Names a stored key's project and database as the application knows them.
    fn to_public(&self, key: &mut Key) {
        let database = key.partition.database.get_or_insert_with(|| self.home.clone());
        // A request that names the home's real project gets that name back, and not the alias.
        if database.project == self.home.project && self.asked.project != self.home.project {
            Arc::make_mut(database).project.clone_from(&self.home_alias.project);
        }
    }

    /// The stored form of a partition that must be in the request's own database. Some clients
    /// name the database only in the request.
    fn own_partition(&self, partition: &Partition) -> Result<Partition> {
        let [project, database, namespace] = partition.names();
        require(
            project.is_empty() || project == self.asked.project,
            "mismatched projects within request",
        )?;
        require(
            database.is_empty() || database == self.asked.name,
            "mismatched databases within request",
        )?;

        let is_plain = namespace.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if namespace.len() > MOST_NAMESPACE_BYTES || !is_plain {
            let pattern = "[0-9A-Za-z._-]{0,100}";
            return Err(invalid(format!("the namespace {namespace:?} must match {pattern}")));
        }

        let mut own = Partition::of_namespace(namespace);
        self.to_stored(&mut own);
        Ok(own)
    }

    /// Checks a key of the request's own database, and gives its stored form. It may lack an id.
    pub fn key_in(&self, key: Key) -> Result<Key> {
        require(
            key.path.iter().all(|element| element.id != Id::Int(0)),
            "Key path id is invalid. Must not be zero.",
        )?;
        key.check_but_for_its_id().map_err(|fault| invalid(format!("{key}: {fault}")))?;
        Ok(Key { partition: self.own_partition(&key.partition)?, path: key.path })
    }

    pub fn complete_key_in(&self, key: pb::Key) -> Result<Key> {
        let key = self.key_in(key.into())?;
        require_complete(&key)?;
        Ok(key)
    }

    /// The entity's own key must be in the request's database. Its references may be anywhere.
    pub fn entity_in(&self, entity: pb::Entity) -> Result<Entity> {
        self.stored_entity(Entity::try_from(entity)?)
    }

    /// Moves an entity of an export into the request's database, with its references into its own.
    pub fn imported(&self, mut entity: Entity) -> Result<Entity> {
        let exported_from = entity.key.partition.database.clone();
        entity.each_key_mut(&mut |key| {
            if key.partition.database == exported_from {
                key.partition.database = None;
            }
        });
        self.stored_entity(entity)
    }

    /// The request's database, as stored keys name it.
    pub fn stored_database(&self) -> Option<Arc<Database>> {
        let mut partition = Partition::default();
        self.to_stored(&mut partition);
        partition.database
    }

    fn stored_entity(&self, Entity { key, mut properties }: Entity) -> Result<Entity> {
        if self.marks_empty_lists {
            mark_empty_lists(&mut properties);
        }
        for (_, field) in &mut properties.0 {
            field.value.each_key_mut(&mut |key| self.to_stored(&mut key.partition));
        }
        Ok(Entity { key: self.key_in(key)?, properties })
    }

    pub fn value_in(&self, value: pb::Value) -> Result<Field> {
        let mut field = Field::try_from(value)?;
        field.value.each_key_mut(&mut |key| self.to_stored(&mut key.partition));
        Ok(field)
    }

    pub fn query_in(&self, query: &mut Query) -> Result<()> {
        query.partition = self.own_partition(&query.partition)?;
        for test in query.filter.tests_mut() {
            test.op.each_key_mut(&|key| self.to_stored(&mut key.partition));
        }
        Ok(())
    }

    pub fn query_out(&self, query: &Query) -> Query {
        let mut query = query.clone();
        for test in query.filter.tests_mut() {
            test.op.each_key_mut(&|key| self.to_public(key));
        }
        query
    }

    pub fn key_out(&self, mut key: Key) -> pb::Key {
        self.to_public(&mut key);
        key.into()
    }

    pub fn entity_out(&self, mut entity: Entity) -> pb::Entity {
        self.make_public(&mut entity);
        entity.into()
    }

    /// Gives a stored entity the form in which the application knows it.
    pub fn make_public(&self, entity: &mut Entity) {
        entity.each_key_mut(&mut |key| self.to_public(key));
        if self.marks_empty_lists {
            restore_empty_lists(&mut entity.properties);
        }
    }
}

/// A reserved key can be read, but not saved, deleted or given an id.
pub fn require_writable(key: &Key) -> Result<()> {
    let namespace = &key.partition.namespace;
    if is_reserved(namespace) {
        return Err(invalid(format!("The namespace {namespace:?} is reserved.")));
    }
    key.check_unreserved().map_err(|fault| invalid(format!("{key}: {fault}")))
}

pub fn require_complete(key: &Key) -> Result<()> {
    if key.is_incomplete() {
        let kind = key.kind();
        return Err(invalid(format!("Key path element must not be incomplete: [{kind}: ]")));
    }
    Ok(())
}
