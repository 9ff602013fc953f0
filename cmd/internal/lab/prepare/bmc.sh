need openipmi:openipmi
