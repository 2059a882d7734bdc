// Queries of the Cloud client for Node. `N` is a value that a scan cannot know.
const { Datastore, PropertyFilter, and, or } = require("@google-cloud/datastore");

const N = process.pid;
const datastore = new Datastore({ projectId: "corpus" });

// This client sends a filter with no operator in place of one that it lacks, and so gets an error.
// Its request is looked at here and not sent, since a server that refuses one fails the run.
function refused(query) {
  const [filter] = query.entityFilters;
  if (filter.toProto().propertyFilter.op !== undefined) throw new Error("the client has it");
  console.log("refused");
}

async function operators() {
  for (const operator of ["=", "!=", "<", "<=", ">", ">="]) {
    await datastore.createQuery("A").filter("a", operator, N).run();
  }
  for (const operator of ["IN", "NOT_IN"]) {
    await datastore.runQuery(datastore.createQuery("A").filter(new PropertyFilter("a", operator, [N, N + 1])));
  }
  await datastore.createQuery("A").filter("b", N).run();
  // With two arguments, all of the first is the property's name.
  await datastore.createQuery("A").filter("c>", N).run();
  refused(datastore.createQuery("A").filter(new PropertyFilter("d", "==", N)));
  refused(datastore.createQuery("A").filter(new PropertyFilter("d", "in", [N])));
}

async function clauses() {
  const first = new PropertyFilter("a", "=", N);
  const second = new PropertyFilter("b", "=", N);
  await datastore.createQuery("B").filter(or([first, second])).run();
  await datastore.createQuery("B").filter(and([first, second])).run();
  await datastore.createQuery("C").hasAncestor(datastore.key(["Parent", N])).order("a", { descending: true }).order("b").run();
  await datastore.createQuery("D").select("c").select(["a", "b"]).groupBy("a").limit(3).run();
  await datastore.createQuery("E").select("__key__").run();
}

async function aggregates() {
  const query = datastore.createQuery("F").filter("a", ">", N);
  await datastore.runAggregationQuery(datastore.createAggregationQuery(query).count("n").sum("a", "total"));
}

operators().then(clauses).then(aggregates);
