
æ

shop.protoshop"$
Order
order_id(	
total(2š
Orders
One.shop.Order.shop.Order$
Upload.shop.Order.shop.Order(#
Watch.shop.Order.shop.Order0$
Chat.shop.Order.shop.Order(02
Otherbproto3