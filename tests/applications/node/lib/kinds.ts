export enum Kind {
  Order = 'Order',
}
