const {Datastore} = require('@google-cloud/datastore');
const datastore = new Datastore();

exports.totals = async (filters) => {
  ['Order', 'Refund'].forEach((kind) => datastore.createQuery(kind).select(['total']).run());
  const query = datastore.createQuery('Order');
  for (const [name, value] of Object.entries(filters)) query.filter(name, value);
  return query.run();
};

function retry() {
  const again = () => setTimeout(again, datastore.createQuery('Job').run());
  setTimeout(again);
}
