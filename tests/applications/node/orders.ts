import {Datastore, PropertyFilter, or} from '@google-cloud/datastore';
import {Kind} from './lib/kinds';

export class Orders {
  constructor(private readonly datastore: Datastore) {}

  async list({customer, isOpen}: Search) {
    const query = this.datastore.createQuery('shop', Kind.Order).order('placed', {descending: true});
    if (customer) query.filter(new PropertyFilter('customer', '=', customer));
    if (isOpen) query.filter(or([new PropertyFilter('state', '=', 'new'), new PropertyFilter('late', '=', true)]));
    return this.datastore.runQuery(query);
  }
}
