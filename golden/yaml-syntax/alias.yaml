defaults: *absent
