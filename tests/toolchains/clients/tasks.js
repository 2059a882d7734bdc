// @ts-check
const { Datastore, PropertyFilter } = require("@google-cloud/datastore");

async function main() {
  const datastore = new Datastore({ projectId: process.env.DATASTORE_PROJECT_ID });
  const tasks = [1, 2, 3, 4, 5, 6, 7].map((rank) => ({
    key: datastore.key("Task"),
    data: { rank, odd: rank % 2 === 1 },
  }));
  await datastore.save(tasks);
  console.log("saved", new Set(tasks.map((task) => task.key.id)).size);

  const query = datastore.createQuery("Task").filter(new PropertyFilter("odd", "=", true));
  query.order("rank", { descending: true }).limit(2);
  const pages = [];
  for (;;) {
    const [page, { endCursor, moreResults }] = await query.run();
    pages.push(page.map((task) => task.rank));
    if (moreResults === Datastore.NO_MORE_RESULTS) break;
    query.start(endCursor);
  }
  console.log("pages", JSON.stringify(pages));

  const [transaction, { key }] = [datastore.transaction(), tasks[6]];
  await transaction.run();
  const [task] = await transaction.get(key);
  transaction.save({ key, data: { ...task, rank: task.rank + 1 } });
  await transaction.commit();
  console.log("rank", (await datastore.get(key))[0].rank);
}

main();
